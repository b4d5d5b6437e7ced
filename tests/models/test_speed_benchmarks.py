"""The benchmarks of speed measure what they say. Nothing here is timed."""

import doors
import feeds
import gpu
import text_to_rows
from door_runs import Cost

from threadtone import Comment
from threadtone.models.analyzer import load_analyzer

import tiny


def test_a_recorded_engine_gives_the_real_ones_results_in_any_batches(tiny_model, tiny_analyzer, tmp_path, monkeypatch):
    passages = [example.passage for example in tiny.examples()][::5]
    wanted, file = list(tiny_analyzer.pipe(passages)), tmp_path / "answers.npz"
    text_to_rows.record(passages, tiny_model, file, device="cpu")
    monkeypatch.setattr("threadtone.models.analyzer._GPU_BATCH", 7)
    assert list(text_to_rows.instant(tiny_model, file).pipe(passages)) == wanted
    figures = text_to_rows.first_pass(passages, tiny_model, file)
    assert figures["opinions"] == sum(len(each.opinions) for each in wanted) > 0


def test_the_gpus_measurements_run_with_a_cpu_in_its_place(tiny_model, monkeypatch):
    monkeypatch.setattr("torch.cuda.reset_peak_memory_stats", lambda: None)
    monkeypatch.setattr("torch.cuda.max_memory_allocated", lambda: 0)
    passages = [example.passage for example in tiny.examples()][::40]

    def load(**_):
        return load_analyzer(tiny_model, device="cpu", float32=True)

    assert gpu.one_process(passages, load)["shares"].keys() == {"tokenise", "encode", "heads", "decode"}
    assert gpu.agreement(passages, load)["tuple_f1"] == 100


def test_a_repeated_feed_keeps_its_threads_and_repeats_no_text():
    feed = [Comment(id="a", text="Post"), Comment(id="b", parent_id="a", text="Reply")]
    found = [(each.text, each.parent) for each in feeds.passages_of(feeds.sized(feed, 4))]
    assert found == [("Post", None), ("Reply", "Post"), ("Post 1", None), ("Reply 1", "Post 1")]


def test_a_door_is_compared_with_analyze_with_its_start_and_without():
    def run(size, door):
        return Cost(1 + (size - 1) * {"analyze": 0.01, "worker": 0.02}[door], 0, 0)

    *_, row = doors.table(run, [1_001, 100_001], ["analyze", "worker"], "wall")
    assert row == ("worker", "100,001", "2001.0", "0.0", "0", "50", "50%", "50", "50%", "10.0")
