"""Plots throughput against size from the benchmark's table. It needs matplotlib.

    cargo bench -p kernel-std -- "size 2^" | python3 kernel-std/benches/plot.py docs/throughput.svg
"""

import re
import sys

import matplotlib.pyplot as plt

lines = sys.stdin.read().splitlines()
curves: dict[str, list[tuple[int, float]]] = {}
for line in lines:
    if row := re.match(r"\| size 2\^(\d+): (\S+) *\| *([\d.]+) \|", line):
        power, milliseconds = int(row[1]), float(row[3])
        curves.setdefault(row[2], []).append((power, 2**power / milliseconds / 1e6))
if not curves:
    sys.exit("the input has no `size 2^` rows")

plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "plot"})
figure, axes = plt.subplots(figsize=(8, 4.5), layout="constrained")
for (name, points), marker in zip(curves.items(), "osD^vx+*"):
    axes.semilogy(*zip(*points), marker=marker, markersize=4, label=name)
powers = sorted({power for points in curves.values() for power, _ in points})
axes.set_xticks(powers, [f"$2^{{{power}}}$" for power in powers])
axes.set(title=lines[0], xlabel="4-byte elements", ylabel="10⁹ elements a second")
axes.grid(alpha=0.3)
axes.legend()
figure.savefig(sys.argv[1], metadata={"Date": None})
