import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from matfac.cli import serving_options as shared
from matfac.cli.model_options import parse_settings, parse_value
from matfac.cli.options import Reading, with_text_reading


class Method(StrEnum):
    nmf = "nmf"
    svd = "svd"
    pca = "pca"
    ica = "ica"
    kmeans = "kmeans"


class Format(StrEnum):
    csv = "csv"
    tsv = "tsv"
    parquet = "parquet"


_CLASSES = {"nmf": "NMF", "svd": "TruncatedSVD", "pca": "PCA", "ica": "ICA", "kmeans": "KMeans"}
_LOSSES = {"kl": "kullback-leibler", "is": "itakura-saito"}


@with_text_reading
def factorize(
    matrix: Annotated[
        Path, typer.Argument(help="CSV or TSV (labels optional), .npy, .npz or Matrix Market.")
    ],
    reading: Reading,
    output: Annotated[
        Path, typer.Option("-o", "--output", help="The folder for the tables W and H.")
    ],
    rank: Annotated[
        int, typer.Option("-k", "--rank", "--n-components", min=1, help="The number of components.")
    ] = 2,
    method: Annotated[
        Method, typer.Option("--method", "--model", case_sensitive=False)
    ] = Method.nmf,
    loss: Annotated[
        str | None, typer.Option(help="NMF's loss: frobenius (the default), kl, is, or a beta.")
    ] = None,
    max_iter: Annotated[int | None, typer.Option(min=1, help="The most passes.")] = None,
    setting: Annotated[
        list[str] | None, typer.Option("--set", help="Any other setting, as name=value.")
    ] = None,
    transpose: Annotated[bool, typer.Option(help="Treat the columns as the samples.")] = False,
    table_format: Annotated[Format, typer.Option("--format")] = Format.csv,
    save: Annotated[Path | None, typer.Option(help="Also save the model to this file.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same factors.")] = 0,
    threads: shared.Threads = None,
) -> None:
    """Factorize a matrix X into W times H, and write both with their labels.

    W has a line for each row of X, and H one for each column. PCA and ICA centre X first, and also
    write its column means. NMF treats empty cells as missing.
    """
    import matfac
    from matfac.decomposition.factors import factor_tables, fit_factors
    from matfac.files.tables import write_table
    from matfac.storage.atomic import check_outputs

    beta_loss = parse_value(loss and _LOSSES.get(loss.lower(), loss.lower()))
    model: Any = getattr(matfac, _CLASSES[method])(rank, random_state=seed, n_threads=threads)
    settings = parse_settings(setting, beta_loss=beta_loss, max_iter=max_iter)
    if unknown := sorted(settings.keys() - model.get_params().keys()):
        raise ValueError(
            f"{method} has no setting {unknown[0]}; it has {', '.join(model.get_params())}"
        )
    names = ["W", "H", "mean"] if method in ("pca", "ica") else ["W", "H"]
    paths = {name: output / f"{name}.{table_format}" for name in names}
    targets = [*paths.values(), *filter(None, [save])]
    output.mkdir(parents=True, exist_ok=True)
    check_outputs(targets, [matrix])
    X, *labels = reading.matrix(matrix)
    if transpose:
        X, labels = X.T, labels[::-1]
    factors = fit_factors(model.set_params(**settings), X)
    for name, table in factor_tables(factors, *labels).items():
        write_table(table, paths[name])
    if save:
        model.set_params(n_threads=None).save(save)
    print(f"wrote {', '.join(map(str, targets))}", file=sys.stderr)
