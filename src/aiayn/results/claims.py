"""The paper's claims, in our words, each with the comparison that tests it.

A claim, its direction and its margin are fixed here, and do not depend on any result.
"""

from typing import Literal, NamedTuple

from aiayn.results.evidence import AddedTrees, Evidence, PublishedScore, Rival, RivalCost, Table3Row
from aiayn.results.frame import Selection
from aiayn.results.study_evidence import Experiment, LayerTime

Claimed = Literal["higher", "lower", "no difference"]


class Claim(NamedTuple):
    id: str
    section: str
    name: str  # A few words for the picture. Its subject, like the text's, is the first of the two things compared.
    text: str
    claimed: Claimed
    # Of a list, the first whose runs the suite has. Text gives the reason why no suite tests the claim.
    evidence: Evidence | list[Evidence] | str


_NO_ADDITIVE_ATTENTION = "Our Transformer has no additive attention to compare with."

CLAIMS = (
    Claim(
        "beats-lstm",
        "6.1",
        "An LSTM translates worse",
        "A recurrent model translates worse than the Transformer.",
        "lower",
        [Rival("en-de-lstm", "en-de-base"), Rival("en-fr-lstm", "en-fr-transformer")],
    ),
    Claim(
        "beats-convs2s",
        "6.1",
        "ConvS2S translates worse",
        "ConvS2S, a convolutional model with attention, translates worse than the Transformer.",
        "lower",
        [Rival("en-de-convs2s", "en-de-base"), Rival("en-fr-convs2s", "en-fr-transformer")],
    ),
    Claim(
        "beats-bytenet",
        "6.1",
        "ByteNet translates worse",
        "ByteNet, a convolutional model without attention, translates worse than the Transformer.",
        "lower",
        Rival("en-de-bytenet", "en-de-base"),
    ),
    Claim(
        "cheaper-than-lstm",
        "6.1",
        "An LSTM costs more to train",
        "A recurrent model needs more training than the Transformer.",
        "higher",
        [RivalCost("en-de-lstm", "en-de-base"), RivalCost("en-fr-lstm", "en-fr-transformer")],
    ),
    Claim(
        "cheaper-than-convs2s",
        "6.1",
        "ConvS2S costs more to train",
        "ConvS2S needs more training than the Transformer.",
        "higher",
        [RivalCost("en-de-convs2s", "en-de-base"), RivalCost("en-fr-convs2s", "en-fr-transformer")],
    ),
    Claim(
        "parallel",
        "1",
        "It gains more from parallel hardware",
        "More of the Transformer's training can run in parallel than a recurrent model's.",
        "higher",
        "No run measures how training speeds up as processors are added.",
    ),
    Claim(
        "big-german-record",
        "6.1",
        "Big leads in German by over 2 BLEU",
        "In German, the big model is over 2 BLEU ahead of all earlier systems, ensembles included.",
        "higher",
        PublishedScore("en-de-big", 26.36, at_least=2),
    ),
    Claim(
        "big-french-record",
        "6.1",
        "Big leads single models in French",
        "In French, the big model is ahead of every earlier single model.",
        "higher",
        PublishedScore("en-fr-big", 40.56),
    ),
    Claim(
        "base-german-record",
        "6.1",
        "Even base leads in German",
        "In German, even the base model is ahead of all earlier systems.",
        "higher",
        PublishedScore("en-de-base", 26.36),
    ),
    Claim(
        "record-cost",
        "6.1",
        "Its records cost less than the earlier ones",
        "Those scores take a fraction of the earlier systems' training.",
        "lower",
        "The earlier systems' costs are estimates from their papers, which we cannot measure again.",
    ),
    Claim(
        "one-head",
        "6.2",
        "One head is worse",
        "A single attention head translates worse than several.",
        "lower",
        Table3Row("table3-a1"),
    ),
    Claim(
        "many-heads",
        "6.2",
        "Too many heads are worse",
        "Too many heads also translate worse.",
        "lower",
        Table3Row("table3-a4"),
    ),
    Claim(
        "small-keys",
        "6.2",
        "Small keys are worse",
        "Smaller attention keys translate worse.",
        "lower",
        Table3Row("table3-b1"),
    ),
    Claim(
        "fewer-layers",
        "6.2",
        "Fewer layers are worse",
        "Size helps: a model with fewer layers translates worse.",
        "lower",
        Table3Row("table3-c1"),
    ),
    Claim(
        "wider",
        "6.2",
        "A wider model is better",
        "Size helps: a wider model translates better.",
        "higher",
        Table3Row("table3-c5"),
    ),
    Claim(
        "dropout-bleu",
        "6.2",
        "No dropout lowers BLEU",
        "Without dropout, the model translates worse.",
        "lower",
        Table3Row("table3-d1"),
    ),
    Claim(
        "dropout-perplexity",
        "6.2",
        "No dropout raises perplexity",
        "Without dropout, the model overfits: its perplexity on unseen text is higher.",
        "higher",
        Table3Row("table3-d1", "perplexity"),
    ),
    Claim(
        "smoothing-bleu",
        "5.4",
        "No smoothing lowers BLEU",
        "Without label smoothing, the model translates worse.",
        "lower",
        Table3Row("table3-d3"),
    ),
    Claim(
        "smoothing-accuracy",
        "5.4",
        "No smoothing lowers accuracy",
        "Without label smoothing, fewer tokens are predicted correctly.",
        "lower",
        "Training does not record accuracy, and the paper gives no figure.",
    ),
    Claim(
        "smoothing-perplexity",
        "5.4",
        "No smoothing lowers perplexity",
        "Label smoothing has a price: without it, perplexity is lower.",
        "lower",
        Table3Row("table3-d3", "perplexity"),
    ),
    Claim(
        "learned-positions",
        "3.5, 6.2",
        "Learned positions do just as well",
        "Learned positions translate as well as sinusoids, and no better.",
        "no difference",
        Table3Row("table3-e1"),
    ),
    Claim(
        "longer-inputs",
        "3.5",
        "Sinusoids suit longer inputs",
        "Sinusoids cope better than learned positions with inputs that are longer than any in training.",
        "higher",
        Experiment(
            "study-length",
            "sinusoidal, shifted",
            "learned, shifted",
            "Whole copies with sinusoids against learned positions, both shifted, beyond the trained lengths",
            "length > @longest_trained",
        ),
    ),
    Claim(
        "relative-positions",
        "3.5",
        "Sinusoids ease attending by offset",
        "Sinusoids make it easy to learn to attend by relative position.",
        "higher",
        "No experiment isolates attention by relative position.",
    ),
    Claim(
        "scaling-gradient",
        "3.2.1",
        "Unscaled attention starves gradients",
        "With large keys, the softmax passes little gradient unless the scores are divided by √d_k.",
        "lower",
        Experiment(
            "study-scaling",
            "unscaled",
            "scaled",
            "Gradient through the softmax in training, unscaled against scaled, for d_k from 64",
            "d_k >= 64",
            "softmax_gradient",
        ),
    ),
    Claim(
        "scaling-learning",
        "3.2.1",
        "Unscaled attention learns worse",
        "With large keys, attention learns worse without that division.",
        "lower",
        Experiment(
            "study-scaling", "unscaled", "scaled", "Accuracy, unscaled against scaled, for d_k from 64", "d_k >= 64"
        ),
    ),
    Claim(
        "dot-product-speed",
        "3.2.1",
        "Dot products are cheaper",
        "Dot-product attention takes less time and memory than additive attention.",
        "lower",
        _NO_ADDITIVE_ATTENTION,
    ),
    Claim(
        "additive-small-keys",
        "3.2.1",
        "Additive attention ties on small keys",
        "With small keys, additive and dot-product attention do equally well.",
        "no difference",
        _NO_ADDITIVE_ATTENTION,
    ),
    Claim(
        "additive-large-keys",
        "3.2.1",
        "Additive attention wins on large keys",
        "With large keys, additive attention does better than unscaled dot products.",
        "higher",
        _NO_ADDITIVE_ATTENTION,
    ),
    Claim(
        "attention-speed",
        "4",
        "Self-attention outruns recurrence",
        "Self-attention is faster than recurrence when the sequence is shorter than the model is wide.",
        "lower",
        LayerTime(
            "self-attention", "recurrent", "Time in ms of self-attention against an LSTM, for n below d", "n < @d"
        ),
    ),
    Claim(
        "convolution-cost",
        "4",
        "Convolution is slower than recurrence",
        "A convolutional layer costs more than a recurrent one, since its work grows with the kernel's width.",
        "higher",
        LayerTime(
            "convolutional",
            "plain recurrent",
            "Time in ms of a convolution against a plain recurrent layer, in a full batch",
            "full_batch_total_ms > 0",
            "full_batch_rounds_ms",
        ),
    ),
    Claim(
        "separable-convolution",
        "4",
        "Separable convolution costs the same",
        "A separable convolution over the whole sequence costs as much as attention plus a feed-forward layer.",
        "no difference",
        "Table 1 is measured without separable convolutions.",
    ),
    Claim(
        "short-paths",
        "4",
        "An LSTM learns distant links worse",
        "Distant dependencies are harder to learn over recurrence's long paths than over attention's short ones.",
        "lower",
        Experiment(
            "study-distance",
            "LSTM",
            "Transformer",
            "Accuracy of an LSTM against a Transformer, at the longest distance",
            "distance == distance.max()",
        ),
    ),
    Claim(
        "heads-specialize",
        "4",
        "Heads specialize",
        "Different heads learn different jobs, some of which follow syntax or meaning.",
        "higher",
        "The paper shows examples, and so do our attention figures. Examples cannot settle it.",
    ),
    Claim(
        "added-trees",
        "6.3",
        "Machine-parsed trees help a parser",
        "The parser gains from additional, machine-parsed trees.",
        "higher",
        AddedTrees("parse-semi", "parse-gold", Selection("test", "free_f1")),
    ),
    Claim(
        "beats-berkeley",
        "6.3",
        "It beats the Berkeley parser",
        "Trained on the WSJ alone, the Transformer parses better than the Berkeley parser.",
        "higher",
        PublishedScore("parse-gold", 90.4, "free_f1", AddedTrees.section),
    ),
    Claim(
        "parsing-record",
        "6.3",
        "It nearly leads in parsing",
        "With machine-parsed trees, it beats all earlier parsers but Dyer's.",
        "higher",
        "The paper's 17 million machine-parsed trees are not public.",
    ),
)
