"""Draws one sector of a timeframe: its digits, and its tracks' clusters."""

import argparse

import matplotlib.pyplot as plt
import numpy as np

import driftlock


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", nargs="?", help="a file with digits (default: a simulated frame)")
    parser.add_argument("--sector", type=int, default=0, choices=range(36), metavar="0-35")
    parser.add_argument("-o", "--output", default="timeframe.png")
    arguments = parser.parse_args()

    frame = (
        driftlock.read(arguments.input)
        if arguments.input
        else driftlock.simulate("benchmark", tracks=500)
    )
    result = driftlock.reconstruct(frame)
    digits, clusters, tracks = frame.digits, result.clusters, result.tracks

    figure, axes = plt.subplots(figsize=(10, 6), layout="constrained")
    shown = digits.sector == arguments.sector
    axes.scatter(digits.time[shown], digits.row[shown], s=1, color="lightgrey")
    sector, row, time = clusters.sector, clusters.row, clusters.time
    crossing = np.flatnonzero(tracks.records["sector"] == arguments.sector)
    for track in crossing:
        own = tracks.clusters[track]
        own = own[sector[own] == arguments.sector]
        axes.plot(time[own], row[own], linewidth=1)
    axes.set(xlabel="time bin", ylabel="pad row", title=f"Sector {arguments.sector}")
    figure.savefig(arguments.output)
    print(f"{arguments.output}: {shown.sum():,} digits and {len(crossing):,} tracks")


if __name__ == "__main__":
    main()
