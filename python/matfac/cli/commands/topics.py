import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from matfac.cli import serving_options as shared
from matfac.cli.options import Reading, with_text_reading


class Method(StrEnum):
    nmf = "nmf"
    lsa = "lsa"
    plsa = "plsa"


@with_text_reading
def topics(
    source: Annotated[
        str, typer.Argument(help="A folder of documents, a file with one on each line, or a table.")
    ],
    reading: Reading,
    method: Annotated[
        Method, typer.Option("--method", "--model", case_sensitive=False)
    ] = Method.nmf,
    n_topics: Annotated[
        int, typer.Option("-k", "--topics", "--n-components", min=1, help="The number of topics.")
    ] = 10,
    n_terms: Annotated[
        int, typer.Option("-n", "--terms", min=1, help="Terms for each topic.")
    ] = 10,
    column: Annotated[str | None, typer.Option(help="The table's column of text.")] = None,
    min_df: Annotated[int, typer.Option(min=1, help="Keep terms in this many documents.")] = 1,
    max_df: Annotated[float, typer.Option(help="Drop terms in more than this share.")] = 1.0,
    max_features: Annotated[int | None, typer.Option(help="Keep this many terms.")] = None,
    stop_words: Annotated[bool, typer.Option(help="Drop English stop words.")] = True,
    output: shared.Output = None,
    documents: Annotated[
        Path | None, typer.Option(help="Also write each document's topic weights to this table.")
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Also save the model to this file.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same topics.")] = 0,
    threads: shared.Threads = None,
) -> None:
    """Find the topics of a collection of texts, and list their terms."""
    from matfac import text
    from matfac.files.tables import check_table_path, write_table
    from matfac.storage.atomic import check_outputs

    check_outputs([output, documents, save], [source])
    check_table_path(output)
    check_table_path(documents)
    corpus = text.read_documents(source, column, **reading.text_options())
    if not corpus.texts:
        raise ValueError(f"{source} holds no documents")
    print(f"read {len(corpus.texts):,} documents from {source}, {corpus.layout}", file=sys.stderr)
    model = getattr(text, {"nmf": "TopicNMF", "lsa": "LSA", "plsa": "PLSA"}[method])(
        n_topics,
        min_df=min_df,
        max_df=max_df,
        max_features=max_features,
        stop_words="english" if stop_words else None,
        random_state=seed,
        n_threads=threads,
    ).fit(corpus.texts)
    names = model.get_feature_names_out().tolist()
    if save:
        model.set_params(n_threads=None).save(save)
    if documents:
        weights = dict(zip(names, model.document_vectors_.T, strict=True))
        write_table({"document": corpus.names, **weights}, documents)
    write_table({"topic": names, "terms": list(map(" ".join, model.topics(n_terms)))}, output)
