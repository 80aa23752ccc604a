"""The time of one pass of `net-gd`, beside fbm's. An argument scales the work, as in 0.05 for a quick check."""

import sys

from harness import measure, scratch, start, words, write_cases

SHAPES = [(15, 1, 8), (100, 1, 8), (1000, 8, 50), (10000, 16, 100), (1000, 5, 30, 30)]  # cases, then layers
WEIGHT_VISITS = 2e9  # cases × weights × passes, where a case also costs about as much as 200 weights


def seconds_a_pass(tool, specs, method, passes):
    """From the difference between two runs, which leaves out start-up."""
    times = []
    for count in (passes + 1, 1, passes + 1):  # The first may compile.
        start(tool, specs)
        times.append(measure(words(tool, f"net-gd LOG {count} {count} / 0.01 {method}"))[0])
    return (times[2] - times[1]) / passes


def main(scale):
    print(f"{'cases, network':>18} {'method':>7} {'fbm, µs':>10} {'bnn, µs':>10} {'ratio':>6}")
    for cases, inputs, *hidden in SHAPES:
        counts, outputs = write_cases(cases, inputs)
        sizes = "-".join(map(str, (inputs, *hidden, outputs)))
        specs = [
            f"net-spec LOG {sizes.replace('-', ' ')} / ih=0.5 bh=0.5 {'hh=x1 bh1=0.5' * len(hidden[1:])} ho=x1 bo=1",
            "model-spec LOG real 1",
            f"data-spec LOG {counts} / data .",
            "net-gen LOG",
        ]
        passes = max(1, int(scale * WEIGHT_VISITS / (cases * ((inputs + 2) * sum(hidden) + 200))))
        for method in ("batch", "online"):
            theirs = seconds_a_pass("fbm", specs, method, passes)
            ours = seconds_a_pass("bnn", specs, method, 4 * passes)
            shape = f"{cases}, {sizes}"
            print(f"{shape:>18} {method:>7} {theirs * 1e6:10.2f} {ours * 1e6:10.2f} {theirs / ours:6.1f}", flush=True)


if __name__ == "__main__":
    with scratch():
        main(float(sys.argv[1]) if sys.argv[1:] else 1.0)
