"""Check the SETA paper's two findings on the `cifar` sample.

    python benchmarks/cifar_findings.py test.npz

1. The member with the highest α is the one that is least accurate under corruption.
2. A label-free estimate of each member's accuracy under corruption is within 3 points of the truth.

Our estimate is the member's clean accuracy, as a model card would give it, times the rate at which
it stays in spec. That accuracy comes from other images, so no tested image's label is used. Two
estimates that need no label at all are shown beside it.
"""

import argparse

import pandas as pd

import seta
from seta_samples import cifar

MEMBERS = ["resnet18", "vgg16", "small_cnn"]
ESTIMATES = ["clean × in spec", "in spec", "agrees with clean vote"]


def clean_accuracies(samples):
    classify, samples = cifar.networks("cpu"), list(samples)
    right = {name: [] for name in MEMBERS}
    for start in range(0, len(samples), 50):
        part = samples[start : start + 50]
        for name in MEMBERS:
            outputs = classify(name, [sample.value for sample in part])
            right[name] += map(cifar.is_label, outputs, [sample.label for sample in part])
    return pd.DataFrame(right).mean()


def members_under(run, clean, **condition):
    """α, the true accuracy and its estimates, in a row for each member."""
    rates, calls = run.component_rates(**condition), run.calls(**condition)
    votes = calls[calls.component == "vote"].set_index("pair").clean_output
    calls = calls[calls.component.isin(MEMBERS)]
    agrees = calls.output.map(cifar.likeliest) == calls.pair.map(votes)
    columns = {
        "α": run.attribution(**condition).alpha,
        "true": rates.perturbed_accuracy,
        "clean × in spec": clean * (1 - rates.violation_rate),
        "in spec": 1 - rates.violation_rate,
        "agrees with clean vote": agrees.groupby(calls.component).mean(),
    }
    return pd.DataFrame(columns).loc[MEMBERS].astype(float)


def findings(run, clean):
    """A row for each condition and member."""
    conditions = run.pairs()[["perturbation", "severity"]].drop_duplicates().to_numpy()
    tables = {(p, s): members_under(run, clean, perturbation=p, severity=s) for p, s in conditions}
    return pd.concat(tables, names=["perturbation", "severity", "member"])


def report(run, clean):
    table = findings(run, clean)
    print(f"Clean accuracy on other images:\n{clean.round(3).to_string()}\n")
    print(f"{table.round(3).to_string()}\n")
    print(f"All conditions together:\n{members_under(run, clean).round(3).to_string()}\n")
    by_condition = table.groupby(["perturbation", "severity"])
    named = by_condition["α"].idxmax() == by_condition["true"].idxmin()
    print(
        f"The highest α is the least accurate member in {named.sum()} of {len(named)} conditions."
    )
    print(f"It is not in: {list(named.index[~named])}")
    for estimate in ESTIMATES:
        error = 100 * (table[estimate] - table["true"])
        print(
            f"{estimate}: within 3 points in {(error.abs() <= 3).sum()} of {len(error)}; "
            f"mean error {error.mean():+.1f}, worst {error[error.abs().idxmax()]:+.1f}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="CIFAR-10's test set, in any form that seta reads")
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--workspace", default=".seta")
    options = parser.parse_args()
    samples, count = seta.load_samples(options.data), options.images
    if len(samples) < 3 * count:
        parser.error(f"needs {3 * count} images: a third to test, the rest for clean accuracy")
    run = seta.run(
        cifar.pipeline,
        samples[:count],
        workspace=options.workspace,
        name="cifar-findings",
    )
    print(run.path)
    report(run, clean_accuracies(samples[count : 3 * count]))


if __name__ == "__main__":
    main()
