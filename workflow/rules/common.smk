# What the rules share: where results lie, which corpus and models a run uses, and what a job asks of the machine.

import re
from pathlib import Path

from aiayn.config.catalog import side_names
from aiayn.errors import InputError
from aiayn.pipeline import cost
from aiayn.steps import STEPS

# This gives every rule an `aiayn`, even where none is on the PATH.
shell.prefix(launch.shell_prefix())

ENVIRONMENT = "../envs/steps.yaml"  # It is used only with `--sdm conda`.
DOWNLOAD = f"{layout.root}/downloads/{{collection}}/{{file}}"
DATA = f"{layout.root}/data/{{corpus}}"
RUNS = f"{layout.results}/runs"
RUN = f"{RUNS}/{{run}}"
STORE = f"{layout.results}/kept"  # It is no rule's output, so Snakemake never deletes it.
LOGS = ".snakemake/aiayn/"

IDS = expand(
    "{split}.{side}.{part}", split=["train", "dev", "test"], side=["source", "target"], part=["ids", "lengths"]
)
TREES = expand("{split}.{kind}", split=["dev", "test"], kind=["constrained.trees", "free.trees"])
TREES += expand("{split}.{kind}.evalb", split=["dev", "test"], kind=["constrained", "free", "gold"])
MARKUP = re.compile(r"\.(sgml?|xml)(\.\w+)?$", re.IGNORECASE)


def model_in(folder):
    return {
        "weights": f"{folder}/model/model.safetensors",
        "config": f"{folder}/model/config.json",
        "vocabulary": f"{folder}/model/vocabulary.model",
    }


# ---- Settings ----


def output_in(folder, wildcards):
    """What the suite says of the output in this folder: its name and its settings."""
    return layout.outputs[Path(folder.format(**wildcards))]


def settings_for(folder):
    """The job's settings, as a file among its inputs. Snakemake heeds its date only if the output is stale."""
    return lambda wildcards: launch.settings_file(output_in(folder, wildcards))


def names_of(step):
    """A wildcard's constraint: the corpora or runs for which the config has this step."""
    return "|".join(re.escape(output.name) for output in layout.of_step(step)) or "(?!)"


# ---- A corpus's files ----


def downloaded(names):
    return [f"{layout.root}/downloads/{name}/{Path(name).name}" for name in names]


def own_files(name, role, key):
    """The user's own files. There are none if their folder is gone, and what was read from them is still there."""
    return launch.own_files(suite.local_files[name].files.get(role, []), key)


def files_of(name, split):
    """The files that a split of a corpus or a treebank is read from."""
    if name not in suite.corpora:
        bank = suite.treebanks[name]
        return own_files(name, split, f"treebanks.{name}") if bank.is_local else downloaded(bank.files[split])
    entry = suite.corpora[name]
    files = [file for part in entry.parts[split] for file in part.files]
    if not entry.folder:
        return downloaded(files)
    is_there = own_files(name, split, f"corpora.{name}.{split}")
    return [str(suite.path_of(name, file)) for file in files] if is_there else []


def generated(wildcards):
    entry = suite.corpora.get(wildcards.corpus) or suite.treebanks[wildcards.corpus]
    return f"{layout.root}/data/{wildcards.corpus}/raw" if entry.synthetic else []


def files_of_set(corpus, name):
    """A named test set's source, and then its references."""
    is_there = own_files(f"{corpus}/tests/{name}", "set", f"corpora.{corpus}.tests.{name}")
    files = suite.corpora[corpus].tests[name].files
    paths = [str(suite.path_of(corpus, file) or downloaded([file])[0]) for file in files]
    return paths if is_there or not any(suite.path_of(corpus, file) for file in files) else []


def marked_up_files(corpus, name):
    """The files of a named set, or of `dev` or `test`, if they are WMT's SGML or XML."""
    entry = suite.corpora[corpus]
    if name in entry.tests:
        return files_of_set(corpus, name) if MARKUP.search(entry.tests[name].references[0]) else []
    parts = entry.parts[name]
    return files_of(corpus, name) if len(parts) == 1 and MARKUP.search(parts[0].target) else []


def clean_text(wildcards):
    return f"{layout.root}/data/{Path(wildcards.corpus).parts[0]}/clean"


def tokens_for(folder):
    """Every shard of the tokens, or else the trees, that the output in this folder is made from."""

    def of_job(wildcards):
        settings = output_in(folder, wildcards).settings
        if settings.task == "parse":
            return f"{layout.gold_trees(settings.corpus).folder}/train.words"
        return [str(tokens.folder) for tokens in layout.tokens(settings.corpus, settings.tokenizer)]

    return of_job


def gold_of_added_trees(wildcards):
    gold = suite.treebanks[wildcards.corpus].adds_to
    return f"{layout.root}/data/{gold}/trees/train.words" if gold else []


def raw_text_to_parse(wildcards):
    corpus = output_in(f"{RUN}/agreed", wildcards).settings.agreement.corpus
    folders = [str(text.folder) for text in layout.raw_text(corpus)]
    return folders if corpus in suite.corpora else [f"{folder}/train.words" for folder in folders]


# ---- What a run uses. A wildcard such as RUN/last or RUN/tests/SET starts with the run's name. ----


def run_in(name):
    return Path(name).parts[0]


def run_of(wildcards):
    return suite.runs[run_in(wildcards.run)]


def text_of_run(wildcards):
    return f"{layout.root}/data/{run_of(wildcards).corpus}/clean"


def trees_of_run(wildcards):
    return f"{layout.gold_trees(run_of(wildcards).corpus).folder}/train.words"


def is_last_checkpoint(wildcards):
    return Path(wildcards.run).parts[1:] == ("last",)


def trained_run(wildcards):
    return run_in(wildcards.run) if is_last_checkpoint(wildcards) else wildcards.run


def data_of(wildcards):
    """The folders that a run trains from. Those of a fine-tuned run are in its parent's vocabulary."""
    return layout.data[trained_run(wildcards)]


def vocabulary_of_run(wildcards):
    return f"{data_of(wildcards).vocabulary.folder}/vocabulary.model"


def weights_of(run):
    return f"{RUNS}/{run}/model/model.safetensors"


def models_used(wildcards):
    """The models of an ensemble's members, or of a search variant's baseline."""
    runs = run_of(wildcards).takes_model_from
    return [weights_of(f"{run}/last" if is_last_checkpoint(wildcards) else run) for run in runs]


def corpora_behind(name):
    run = suite.runs[name]
    others = [*run.takes_model_from, *filter(None, [run.parent_run])]
    own = set() if run.takes_model_from else {run.corpus}
    return own.union(*map(corpora_behind, others))


def is_the_parent(wildcards):
    """In RUN/parent/tests/SET, the model that RUN was fine-tuned from does the translating."""
    return Path(wildcards.run).parts[1:2] == ("parent",)


def weights_for_set(wildcards):
    run = run_in(wildcards.run)
    return f"{layout.data[run].parent.folder}/model.safetensors" if is_the_parent(wildcards) else weights_of(run)


def grid_for_set(wildcards):
    run = run_of(wildcards).parent_run if is_the_parent(wildcards) else run_in(wildcards.run)
    return grid_of(run) if run else []


def text_of_set(wildcards):
    """A named set of the run's corpus, or else the test set of the corpus that has this name."""
    corpus, name = run_of(wildcards).corpus, Path(wildcards.run).name
    is_named = name in suite.corpora[corpus].tests and not is_the_parent(wildcards)
    return references_of(corpus, name) if is_named else references_of(name, "test")


def text_seen(wildcards):
    """All the training text behind a run's model, unless that is just the corpus that it is scored on."""
    run = run_of(wildcards).parent_run if is_the_parent(wildcards) else run_in(wildcards.run)
    corpora = corpora_behind(run) if run else set()
    is_its_own = corpora == {run_of(wildcards).corpus}
    return [] if is_its_own else [f"{layout.root}/data/{corpus}/clean" for corpus in sorted(corpora)]


def grid_of(run):
    return f"{RUNS}/{run}/grid/decoded" if suite.runs[run_in(run)].search.grid else []


def language_of(run):
    return side_names(suite.languages(suite.runs[run_in(run)].corpus))[1]


def translations_of(run, split):
    return f"{RUNS}/{run}/translations/{split}.{language_of(run)}"


def decoded_into_language(wildcards):
    if wildcards.language != language_of(wildcards.run):
        raise InputError(f"{wildcards.run} translates into {language_of(wildcards.run)}, not {wildcards.language}.")
    return f"{RUNS}/{wildcards.run}/decoded"


def references_of(corpus, name):
    """The folder with the references of a named test set, or of `dev` or `test`."""
    folder = f"tests/{name}/text" if name in suite.corpora[corpus].tests else "clean"
    return f"{layout.root}/data/{corpus}/{folder}"


# ---- Targets ----


def results_of(run):
    """A run's model, and its outputs and scores on every set."""
    folder = f"{RUNS}/{run}"
    text = f"{folder}/trees/repaired.json" if suite.runs[run_in(run)].task == "parse" else translations_of(run, "test")
    named_sets = [f"{score.folder}/scores.json" for score in layout.scores_on_sets(run)]
    return [weights_of(run), f"{folder}/decoded", text, f"{folder}/scores/scores.json", *named_sets]


def results_of_target(target, runs):
    """Table 3 scores each run's last checkpoint alone. Its weights are made with the run, while they are at hand."""
    lasts = [layout.last[run] for run in runs if run in layout.last]
    of_lasts = map(results_of, lasts) if target in ("all", "table3") else [map(weights_of, lasts)]
    return [path for paths in (*map(results_of, runs), *of_lasts) for path in paths]


def prepared(output):
    is_a_folder = output.step in ("clean", "tokenize", "read_test_set")
    return str(output.folder if is_a_folder else output.folder / "stamp.json")


def refusal(how_to_supply):
    def refuse(wildcards):
        raise InputError(how_to_supply)

    return refuse


# ---- Resources ----


def longer(minutes):
    """A cluster job's time limit, which doubles on each retry."""
    return lambda wildcards, attempt: minutes * 2 ** (attempt - 1)


def allocation(folder, wildcards):
    cluster = launch.session.cluster
    return cost.allocation(output_in(folder, wildcards), cluster, 1 if cluster else workflow.cores)


def threads_for(folder):
    return lambda wildcards: allocation(folder, wildcards).threads


def whole_machine(wildcards):
    """Every core. On a cluster, the scheduler sets a job's cores apart anyway."""
    return allocation(f"{RUN}/study", wildcards).threads if launch.session.cluster else workflow.cores


def memory_for(folder):
    return lambda wildcards: cost.memory_mb(suite, output_in(folder, wildcards), launch.session.cluster)


def devices_for(folder):
    """The resources that ask for GPUs and nodes. One whose value is None is left unset."""

    def on_a_cluster(value):
        return lambda wildcards: value(allocation(folder, wildcards)) if launch.session.cluster else None

    def on_several_nodes(value):
        return on_a_cluster(lambda asked: value(asked) if asked.nodes > 1 else None)

    def gpu(wildcards):
        asked = allocation(folder, wildcards)
        return asked.gpus if asked.nodes == 1 else 0

    return {
        "gpu": gpu,
        "cpus_per_task": on_a_cluster(lambda asked: asked.threads),  # Snakemake caps `threads` at the login node's.
        "nodes": on_a_cluster(lambda asked: asked.nodes),
        # The rest are Slurm's. Its plugin takes `gpu` as a total, which Slurm may spread unevenly over the nodes.
        "gres": on_several_nodes(lambda asked: f"gpu:{asked.gpus}" if asked.gpus else None),
        # Without these three, the plugin runs the job only on its first node.
        "mpi": on_several_nodes(lambda asked: "srun"),
        "tasks": on_several_nodes(lambda asked: asked.nodes),
        "tasks_per_gpu": on_several_nodes(lambda asked: 0),
    }
