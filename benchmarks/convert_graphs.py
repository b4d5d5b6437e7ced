"""Convert opinions between SemEval-2022's JSON and the CoNLL-U of Barnes et al. (2021), by the files' endings.

python benchmarks/convert_graphs.py dev.json dev.conllu --encoding head_final-inside_label
"""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from threadtone.core.errors import ThreadtoneError
from threadtone.models.corpora.conllu import conllu_text, read_conllu, read_sentences
from threadtone.models.corpora.encodings import ENCODINGS, encoding_named
from threadtone.models.corpora.semeval import semeval_sentence
from threadtone.models.corpora.sentences import with_syntax

from papers.syntax import with_spacy_syntax


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--encoding", choices=ENCODINGS, default="head_first", metavar="NAME")
    parser.add_argument("--syntax", type=Path, help="a CoNLL-U file with the same sentences' trees")
    parser.add_argument("--spacy", metavar="PIPELINE", help="parse the sentences with this spaCy pipeline")
    options = parser.parse_args(arguments)
    sentences = read_sentences(options.source)
    if options.spacy:
        sentences = with_spacy_syntax(sentences, options.spacy)
    if options.syntax:
        sentences = with_syntax(sentences, read_conllu(options.syntax))
    if options.target.suffix == ".conllu":
        text = conllu_text(sentences, encoding_named(options.encoding, sentences))
    else:
        records = [semeval_sentence(each.id, each.text, each.opinions()) for each in sentences]
        text = "\n".join(map(json.dumps, records if options.target.suffix == ".jsonl" else [records]))
    options.target.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    try:
        main()
    except (ThreadtoneError, OSError) as error:
        sys.exit(str(error))
