"""SmolLM2 on one and two nodes of one thread, beside onnxruntime-genai."""

from statistics import median

from bench import language, report, scripts
from bench.pipelines import check

TURNS = 5
LONG_PROMPT = 1000


def measure(name: str, bits: int) -> None:
    model = language.folder(name, bits)
    jobs = [
        {"model.source": str(language.endless(model)), "cluster.workers": nodes} for nodes in (1, 2)
    ]
    sizes = language.PROMPT_TOKENS, language.NEW_TOKENS
    predicted = check(jobs[1])
    turns = []
    with language.server(jobs[0]) as one, language.server(jobs[1]) as two:
        for turn in range(TURNS):
            theirs = float(scripts.run_alone("genai_loop", model, *sizes))
            turns.append([theirs, one.rate(1), two.rate(1), one.rate(4), two.rate(4)])
            if turn < 2:
                turns[-1] += [one.complete(LONG_PROMPT, 1), two.complete(LONG_PROMPT, 1)]
        layers = two.layers()

    def middle(column: int) -> float:
        return median(turn[column] for turn in turns if column < len(turn))

    def ratio(column: int, other: int) -> float:
        return median(
            turn[column] / turn[other] for turn in turns if max(column, other) < len(turn)
        )

    report.table(
        f"{name}, {bits} bits: medians of {TURNS} turns",
        ["", "onnxruntime-genai", "One node", f"Two nodes ({layers} layers)", "Predicted for two"],
        [
            (
                "Tokens a second, one stream",
                *map(middle, (0, 1, 2)),
                1e3 / predicted["predicted_token_ms"],
            ),
            ("Four streams", "", middle(3), middle(4), predicted["predicted_throughput"]),
            (
                f"Seconds for a prompt of {LONG_PROMPT}",
                "",
                middle(5),
                middle(6),
                LONG_PROMPT / predicted["predicted_prompt_tokens_per_second"],
            ),
        ],
    )
    report.target("one node, % of onnxruntime-genai", 100 * ratio(1, 0), least=95)
    report.target("one stream on two nodes, % of one node", 100 * ratio(2, 1), least=90)
    report.target("four streams on two nodes, times one node's one", ratio(4, 1), least=1.8)
    report.target("four streams on two nodes, times one node's four", ratio(4, 3), least=1.8)
    report.target("a long prompt on two nodes, times sooner", ratio(5, 6), least=1.5)


def run() -> None:
    for name, bits in ((language.SMALL, 4), (language.LARGE, 4), (language.SMALL, 32)):
        measure(name, bits)
