from argparse import ArgumentParser
from statistics import fmean, geometric_mean

from benchmarks.suite.contest import TOLERANCES, is_level, run_ours, run_peer
from benchmarks.suite.tables import GROUPS, TABLES


def contest(algorithm, name, threads):
    table = TABLES[name]()
    with table.connection as con:
        con.execute(f"SET threads = {threads}; SET enable_progress_bar = false")
        ours, theirs = run_ours(table, algorithm), run_peer(table, algorithm, threads)
    # A ratio at lower quality would mislead.
    ratio = (
        f"{theirs.seconds / ours.seconds:.2f}x" if is_level(algorithm, ours, theirs) else "behind"
    )
    cells = [
        name,
        f"{ours.metric} {ours.quality:.5g}, {theirs.quality:.5g}",
        f"{ours.loss / theirs.loss:.3f}",
        f"{ours.seconds:.1f}, {theirs.seconds:.1f}",
        ratio,
        f"{ours.leaves:,}, {theirs.leaves:,}",
        ours.statements,
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    return ours, theirs


parser = ArgumentParser(
    prog="python -m benchmarks.suite", description="Default models beside their peers."
)
parser.add_argument("--learners", nargs="+", choices=TOLERANCES, default=["gbdt", "cart"])
parser.add_argument("--tables", nargs="+", choices=[*GROUPS, *TABLES], default=list(GROUPS))
parser.add_argument("--threads", type=int, default=2)
arguments = parser.parse_args()
for algorithm in arguments.learners:
    for group in arguments.tables:
        print(f"\n{algorithm} on {group}. Pairs are ours and the peer's.\n")
        print("| Table | Quality | Loss ratio | Seconds | Speed | Leaves | Statements |")
        pairs = [contest(algorithm, name, arguments.threads) for name in GROUPS.get(group, [group])]
        print(f"Loss ratio {geometric_mean(a.loss / b.loss for a, b in pairs):.3f}", end=", ")
        print(
            f"CPU ratio {geometric_mean(a.cpu_seconds / b.cpu_seconds for a, b in pairs):.1f}",
            end="",
        )
        if classified := [pair for pair in pairs if pair[0].accuracy is not None]:
            means = (
                fmean(each.accuracy for each in side) for side in zip(*classified, strict=True)
            )
            print(", mean accuracy {:.4f} and {:.4f}".format(*means), end="")
        print(flush=True)
