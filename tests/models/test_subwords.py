import json
from random import Random

import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from threadtone.models.text.subwords import LeanUnigram, Subwords, read_subwords

LETTERS = "ogab杯é"


@pytest.fixture
def unigram():
    random = Random(0)
    pieces = {"▁" * random.randrange(2) + "".join(random.choices(LETTERS, k=random.randint(1, 4))) for _ in range(150)}
    scored = [(piece, -random.randrange(4, 80) / 4) for piece in sorted({*pieces, "▁", "og", "杯", "A"})]
    tokenizer = Tokenizer(models.Unigram([("<s>", 0), ("</s>", 0), ("<unk>", 0), *scored], 2, False))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.NFKC(), pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 1)])
    tokenizer.add_special_tokens(["<s>", "</s>", "<unk>", "<mask>"])
    return tokenizer


def test_a_lean_vocabulary_gives_the_tokens_of_the_whole(unigram, tmp_path):
    unigram.save(str(file := tmp_path / "tokenizer.json"))
    lean, whole, random = read_subwords(file), Subwords(json.loads(file.read_bytes())), Random(1)
    assert isinstance(lean, LeanUnigram)
    assert len({(each.size, *each.marks, each.id_of("<mask>"), each.id_of("[MASK]")) for each in (lean, whole)}) == 1
    for count in [*[1] * 100, 300]:
        texts = [" " + "".join(random.choices(f"{LETTERS}ａ ?", k=random.randrange(12))) for _ in range(count)]
        assert [each.tolist() for each in lean(texts)] == [each.tolist() for each in whole(texts)]


def test_a_vocabulary_with_added_words_is_kept_whole(unigram, tmp_path):
    unigram.add_tokens(["kettle"])
    unigram.save(str(file := tmp_path / "tokenizer.json"))
    assert unigram.token_to_id("kettle") in read_subwords(file)([" kettle"]).ids
