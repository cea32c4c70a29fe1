"""What a reader must know before trusting the scores. The report and the closing summary both say it."""

from aiayn.results.frame import AVERAGED, Results


def warnings(results: Results) -> list[str]:
    found = [warning for run in results.finished for warning in results.model(run).warnings]
    scores = results.scores[(results.scores.checkpoint == AVERAGED) & results.scores.run.isin(results.finished)]
    counts = scores[scores.metric.isin(["lines", "in_training", "training_text_unknown"])]
    for run, rows in counts.groupby("run", sort=False):
        sets = rows.pivot(index=["corpus", "set"], columns="metric", values="value").fillna(0).astype(int)
        seen = [
            f"{row.in_training:,} of the {row.lines:,} in {name if corpus == results.model(run).corpus else corpus}"
            for (corpus, name), row in sets.iterrows()
            if row.get("in_training")
        ]
        if seen:
            found.append(f"Warning: {run} is scored on sources that its model was trained on: {', '.join(seen)}.")
        elif "training_text_unknown" in sets:
            found.append(
                f"Note: it is unknown whether {run}'s parent was trained on the sentences that it is scored on."
            )
    return found


def cut_outputs(results: Results) -> list[str]:
    rows = results.scores.query("metric == 'cut_outputs' and checkpoint == @AVERAGED")
    cut = ", ".join(f"{row.run} ({row.value:,.0f} in {row.set})" for row in rows.itertuples())
    return [f"Outputs cut at the limit that search.max_extra_length sets: {cut}."] if cut else []


def signatures(results: Results) -> list[str]:
    """sacreBLEU's signatures. Each one after the first names the runs that it applies to."""
    scores = results.scores
    rows = scores[(scores.metric == "sacrebleu") & (scores.set == "test") & (scores.checkpoint == AVERAGED)]
    runs_by_signature = rows.groupby("signature", sort=False).group.unique()
    lines: list[str] = []
    for signature, runs in runs_by_signature.items():
        label = "sacreBLEU, on tokenized text as it stands" if "tok:none" in signature else "sacreBLEU"
        lines.append(f"{label}: {signature}" + (f" ({', '.join(runs)})" if lines else ""))
    return lines
