import gc
import json
import os
import shutil
import subprocess
import sys
from dataclasses import astuple, replace
from types import SimpleNamespace

import pytest
import regex
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from threadtone import Analysis, Passage, ThreadtoneError
from threadtone.core import extras
from threadtone.core.spans import check_spans
from threadtone.core.stances import sides_taken
from threadtone.models.analyzer import load_analyzer
from threadtone.models.runtime import devices
from threadtone.models.runtime.analyses import Answers
from threadtone.models.runtime.reader import Job
from threadtone.models.runtime.torch_engine import torch_reader

import tiny

PASSAGES = [example.passage for example in tiny.examples()][::5]


def gist(analysis):
    """An analysis without its spans."""
    opinions = [(o.polarity, o.meant, o.confidence) for o in analysis.opinions]
    return replace(
        analysis,
        opinions=opinions,
        evidence=len(analysis.evidence),
        names=len(analysis.names),
        nouns=len(analysis.nouns),
        stances=[astuple(each)[1:] for each in analysis.stances],
    )


def spans(analysis):
    return [(o.holder, o.target, o.expression, o.polarity, o.meant, o.about) for o in analysis.opinions]


def test_it_finds_who_thinks_what_of_which_thing(analyzer):
    [opinion] = analyzer("I love the kettle").opinions
    assert (opinion.holder.text, opinion.expression.text, opinion.target.text) == ("I", "love", "kettle")
    assert (opinion.polarity, opinion.meant) == ("positive", "positive")


def test_a_pronoun_is_resolved_in_the_parent(tiny_analyzer):
    [opinion] = tiny_analyzer("It is awful", parent="The new editor is out.").opinions
    assert (opinion.target.text, opinion.about) == ("It", "editor")


def sides(analysis):
    return [(side.name, side.polarity) for side in sides_taken(analysis.stances)]


def test_a_stance_is_on_a_name_in_the_comment_or_in_its_parent_and_as_it_is_meant(tiny_analyzer):
    assert sides(tiny_analyzer("I love the kettle")) == [("kettle", "positive")]
    assert sides(tiny_analyzer("Great", parent="The screen broke again")) == [("screen", "negative")]
    assert sides(tiny_analyzer("Thanks", parent="The new editor is out.")) == []


def test_a_question_is_told_from_a_verdict(analyzer):
    assert analyzer("What time is the update out today?").question > 0.5 > analyzer("I love the kettle").question


@pytest.mark.shipped
def test_a_comparison_is_for_one_name_and_against_the_other(shipped):
    found = sides(shipped("Firefox is so much faster than Chrome these days.", title="Which browser do you use?"))
    assert found == [("Firefox", "positive"), ("Chrome", "negative")]


def test_sarcasm_turns_what_is_meant(tiny_analyzer):
    analysis = tiny_analyzer("Great", parent="The screen broke again")
    assert [(opinion.polarity, opinion.meant) for opinion in analysis.opinions] == [("positive", "negative")]
    assert analysis.sarcasm > 0.5


@pytest.mark.parametrize(
    ("odd", "expression"),
    [
        ("Ｉ ｌｏｖｅ　ｔｈｅ ｋｅｔｔｌｅ", "ｌｏｖｅ"),
        ("\ufeffI lo\x00ve the\u200b kettle\x1b", "lo\x00ve"),
        ("\n I \x07 love\u00a0 the \ud83d kettle\r\n", "love"),
        ("I l\x1fove the ket\ufffdtle", "l\x1fove"),
    ],
)
def test_odd_text_reads_like_its_clean_twin(analyzer, odd, expression):
    analysis = analyzer(odd)
    check_spans(odd, analysis)
    assert gist(analysis) == gist(analyzer("I love the kettle"))
    assert analysis.opinions[0].expression.text == expression


@pytest.mark.shipped
def test_a_word_that_occurs_twice_gets_both_places(shipped):
    analysis = shipped("The screen is great and the battery is great too.")
    assert [(o.target.text, o.expression.start) for o in analysis.opinions] == [("screen", 14), ("battery", 39)]


def test_quotes_and_code_yield_no_opinions(analyzer):
    assert analyzer("> I love the kettle\n\n`I hate my editor!`").opinions == ()


def test_nothing_is_cut_off_a_long_comment(analyzer):
    text = "> What time is the update out today?\n" * 150 + "\n" + "`thanks` " * 130 + "\n\nI love the kettle"
    analysis = analyzer(text)
    check_spans(text, analysis)
    assert all(opinion.expression.start > len(text) - 20 for opinion in analysis.opinions)
    assert {span.start > len(text) - 20 for span in analysis.evidence} == {True}


@pytest.mark.parametrize("text", ["", " \n", "\x00\u200b"])
def test_a_text_with_no_words_is_not_judged(analyzer, text):
    assert analyzer(text, parent="I love the kettle") == Analysis()


def test_ten_thousand_emoji_are_read_whole(tiny_analyzer):
    text = "👨‍👩‍👧👍🏽" * 5_000
    analysis = tiny_analyzer(text)
    check_spans(text, analysis)
    assert all(regex.fullmatch("(👨‍👩‍👧|👍🏽)+", span.text) for span in analysis.evidence)


@settings(max_examples=25)
@given(
    st.lists(
        st.sampled_from(["I love", "</s>", "<mask>", "太卡了", "👍🏽", " ", "\n"]) | st.text(max_size=5), max_size=60
    )
)
def test_every_span_is_its_text(analyzer, pieces):
    text = "".join(pieces)
    check_spans(text, analyzer(text, parent=text[::-1], title="</s>"))


def test_a_result_does_not_depend_on_its_batch(tiny_model, analyzer):
    passages = [*PASSAGES, PASSAGES[0], Passage("太卡了 " * 90), Passage("")]
    fresh = load_analyzer(
        tiny_model if analyzer.version == load_analyzer(tiny_model).version else "default",
        device="cpu",
        encoders=os.environ.get("THREADTONE_ENCODERS"),
    )
    alone = [fresh(each.text, parent=each.parent) for each in reversed(passages)]
    assert list(analyzer.pipe(passages)) == alone[::-1]


def test_int8_agrees_with_float32(tiny_model, tiny_analyzer):
    exact = load_analyzer(tiny_model, device="cpu", float32=True)
    for one, other in zip(tiny_analyzer.pipe(PASSAGES), exact.pipe(PASSAGES), strict=True):
        assert spans(one) == spans(other)
        assert one.sarcasm == pytest.approx(other.sarcasm, abs=0.02)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_agrees_with_the_cpu(tiny_model, tiny_analyzer):
    on_gpu = load_analyzer(tiny_model, device="cuda")
    assert list(map(spans, on_gpu.pipe(PASSAGES))) == list(map(spans, tiny_analyzer.pipe(PASSAGES)))


@pytest.mark.parametrize("was_on", [True, False])
def test_a_batch_leaves_the_collector_as_it_was_even_when_it_fails(tiny_analyzer, request, monkeypatch, was_on):
    request.addfinalizer(gc.enable)
    during = []
    monkeypatch.setattr(Job, "analyses", lambda _: during.append(gc.isenabled()) or 1 / 0)
    (gc.enable if was_on else gc.disable)()
    with pytest.raises(ZeroDivisionError):
        tiny_analyzer("good")
    assert (during, gc.isenabled()) == ([False], was_on)


@pytest.mark.parametrize("float32", [False, True])
def test_python_works_only_while_the_engine_has_a_batch(tiny_model, monkeypatch, float32):
    analyzer, running, beside = load_analyzer(tiny_model, device="cpu", float32=float32), [], []
    wanted = list(map(spans, analyzer.pipe(PASSAGES[:6])))
    engine = analyzer._routes[0].reader_for([]).engine
    start, tokenise, decode = engine.start, Job.__init__, Answers.analyses

    def noting(readings):
        running.append(start(readings))
        return lambda: running.pop(0)()

    monkeypatch.setattr("threadtone.models.analyzer._CPU_BATCH", 2)
    monkeypatch.setattr(engine, "start", noting)
    monkeypatch.setattr(Job, "__init__", lambda *given: beside.append(len(running)) or tokenise(*given))
    monkeypatch.setattr(Answers, "analyses", lambda *given: beside.append(len(running)) or decode(*given))
    assert list(map(spans, analyzer.pipe(PASSAGES[:6]))) == wanted
    assert beside == [0, 1, 1, 1, 1, 0]


def test_a_fault_in_the_input_does_not_lose_the_batches_before_it(tiny_analyzer, monkeypatch):
    monkeypatch.setattr("threadtone.models.analyzer._CPU_BATCH", 2)
    found = []
    with pytest.raises(ThreadtoneError, match="got int"):
        found.extend(tiny_analyzer.pipe([*PASSAGES[:4], 5]))
    assert found == list(tiny_analyzer.pipe(PASSAGES[:4]))


def test_a_batch_that_cannot_start_does_not_lose_the_one_before_it(tiny_analyzer, monkeypatch):
    wanted, found = list(tiny_analyzer.pipe(PASSAGES[:2])), []
    engine = tiny_analyzer._routes[0].reader_for([]).engine
    starts = [engine.start, lambda _: 1 / 0]
    monkeypatch.setattr("threadtone.models.analyzer._CPU_BATCH", 2)
    monkeypatch.setattr(engine, "start", lambda readings: starts.pop(0)(readings))
    with pytest.raises(ZeroDivisionError):
        found.extend(tiny_analyzer.pipe(PASSAGES[:4]))
    assert found == wanted


@pytest.mark.parametrize(("part", "rows"), [("encoder", 3), ("heads", 20)])
def test_a_batch_halves_itself_when_memory_runs_out(tiny_model, part, rows):
    reader = torch_reader(tiny_model / "tiny.safetensors", "cpu", None)
    passages = [*PASSAGES * 3, *(Passage("Thanks " * count) for count in range(40, 48))]
    wanted, budget = reader(passages), reader.engine.token_budget

    def short_of_memory(_, inputs):
        if len(inputs[0]) > rows:
            raise torch.OutOfMemoryError

    getattr(reader.engine.network, part).register_forward_pre_hook(short_of_memory)
    assert list(map(spans, reader(passages))) == list(map(spans, wanted))
    assert reader.engine.token_budget < budget


@pytest.mark.parametrize("device", ["cuda:99", "tpu", "meta"])
def test_an_absent_device_is_an_error(tiny_model, device):
    with pytest.raises(ThreadtoneError, match=f"Cannot use the device '{device}'"):
        load_analyzer(tiny_model, device=device)


@pytest.mark.parametrize(
    ("text", "message"), [("a" * 100_001, "limit is 100,000"), (None, "got NoneType")], ids=range(2)
)
def test_what_is_no_comment_is_refused(tiny_analyzer, text, message):
    with pytest.raises(ThreadtoneError, match=message):
        tiny_analyzer(text)


def test_a_damaged_model_is_refused(tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    with (folder / "tiny.safetensors").open("r+b") as file:
        file.seek(-2, os.SEEK_END)
        file.write(b"!!")
    with pytest.raises(ThreadtoneError, match="does not match its checksum"):
        load_analyzer(folder)


def test_a_newer_model_asks_for_an_upgrade(tmp_path):
    (tmp_path / "default.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(ThreadtoneError, match="Upgrade threadtone"):
        load_analyzer(tmp_path)


def test_workers_that_start_together_share_one_build_and_none_imports_torch(tiny_model, tmp_path):
    code = (
        f"import sys, threadtone; analysis = threadtone.load({str(tiny_model)!r}, device='cpu')('I love the kettle'); "
        "print(analysis.opinions[0].target.text, 'torch' in sys.modules)"
    )
    options = {"env": os.environ | {"XDG_CACHE_HOME": str(tmp_path)}, "stdout": subprocess.PIPE, "text": True}
    workers = [subprocess.Popen([sys.executable, "-c", code], **options) for _ in range(3)]
    assert [worker.communicate()[0] for worker in workers] == ["kettle False\n"] * 3
    assert len([path for path in (tmp_path / "threadtone" / "engines").iterdir() if path.is_dir()]) == 1


@pytest.mark.parametrize(("status", "warnings"), [(0, 1), (100, 0)], ids=["a card", "only a driver"])
def test_a_gpu_without_torch_is_mentioned_once(tiny_model, monkeypatch, request, caplog, status, warnings):
    monkeypatch.setattr(devices, "ctypes", SimpleNamespace(CDLL=lambda _: SimpleNamespace(cuInit=lambda _: status)))
    monkeypatch.setitem(extras._MODULES, "torch", ("a_module_that_is_not_installed",))
    devices._best_device.cache_clear()
    request.addfinalizer(devices._best_device.cache_clear)
    assert [load_analyzer(tiny_model).device for _ in range(2)] == ["cpu", "cpu"]
    assert caplog.text.count('pip install ".[torch]"') == warnings
