import io
import json
import signal
import socket
import struct
import threading
import tracemalloc
from contextlib import contextmanager

import av
import numpy as np
import pytest

import featbank
import heads
from cli import live
from featbank import FeatbankError
from heads.use.live import following
from heads.use.live.stream import Stream
from tests.helpers import VIDEOS, edit, noise, run, write, write_video
from tests.trained import assert_close, followed, predicted, read_probabilities, train


def as_array(predictions):
    return np.array([list(found.probabilities.values()) for found in predictions])


def record_of(root):
    (path,) = root.glob("live/*.probabilities.csv")
    segments = featbank.read_labels(str(path).replace(".probabilities", ""))
    probabilities = read_probabilities(path)
    assert (segments[0].start_s, segments[-1].end_s * 5) == (0, len(probabilities))
    return probabilities


@pytest.mark.parametrize("name", ["h264_29.97fps.mp4", "vfr_pause.mp4"])
def test_frames_pushed_with_their_times_give_what_predict_does(trained, name):
    model = heads.load("run", trained)
    stream, found = model.stream(), []
    with av.open(VIDEOS / name) as container:
        for frame in container.decode(video=0):
            found += stream.push(frame, 1000 + frame.time)
    found += stream.finish(1000 + frame.time + frame.duration * frame.time_base)
    assert_close(as_array(found), model.predict(VIDEOS / name).probabilities)


def test_a_stream_answers_at_once_and_repeats_the_row_of_a_dropped_sample(trained, tmp_path):
    frames, model = noise(0, 10), train(trained, features="frame")
    stream, buffer, found = model.stream(), np.empty_like(frames[0]), []
    for k, buffer[:] in enumerate(frames):
        (answer,) = stream.push(buffer, k / 5, drop=k in (4, 5))
        found.append(answer)
    frames[4:6] = frames[3]
    write_video(tmp_path / "held.mkv", frames)
    assert_close(as_array(found), model.predict(tmp_path / "held.mkv").probabilities)
    assert (stream.dropped, stream.samples, stream.finish()) == (2, 10, [])


def test_a_stream_refuses_bad_frames_and_times(trained):
    stream, (frame,) = heads.load("run", trained).stream(), noise(0, 1)
    stream.push(frame, 1)
    for pixels, time_s, message in [
        (frame / 255, 2, "uint8"),
        (frame.T, 2, "height, width, 3"),
        (frame, 0.5, "never go back"),
        (frame, float("nan"), "never go back"),
    ]:
        with pytest.raises(FeatbankError, match=message):
            stream.push(pixels, time_s)


def test_a_streams_memory_does_not_grow(trained):
    stream, frames = train(trained, features="volume").stream(), noise(0, 7)
    sizes = []
    tracemalloc.start()
    for k in range(300):
        stream.push(frames[k % 7], k / 5)
        if k in (99, 299):
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 200 * 100  # an array kept for each sample would take more


def test_a_whole_video_model_cannot_run_live(trained):
    found = train(trained, "linear", features="frame", lookahead="all")
    assert_close(predicted(trained, found.name, "A1"), found.predictions("A1").probabilities)
    assert "cannot run live" in run("heads", "live", found.path, "A1", fails=True).stderr


@contextmanager
def serving(data, until, *, reset=False):
    """An HTTP server on loopback that sends `data`, and stops once `until` is set."""

    def serve():
        with listener.accept()[0] as client:
            client.recv(4096)
            client.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + data)
            until.wait(30)
            if reset:
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = threading.Thread(target=serve, daemon=True)
        server.start()
        yield f"http://me:secret@127.0.0.1:{listener.getsockname()[1]}/cam?key=secret"
        server.join()


def broadcast(frames):
    data = io.BytesIO()
    with av.open(data, "w", "mpegts") as container:
        stream = container.add_stream("libx264", rate=25, options={"tune": "zerolatency"})
        stream.height, stream.width = frames.shape[1:3]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
    return data.getvalue()


def on_line(monkeypatch, number, act):
    """Act once the command has printed this many lines."""
    show, lines = live._print, []

    def counted(update):
        show(update)
        lines.append(update)
        if len(lines) == number:
            act()

    monkeypatch.setattr(live, "_print", counted)


@pytest.mark.parametrize("reset", [False, True])
def test_a_stream_is_followed_until_its_server_stops(trained, tmp_path, monkeypatch, reset):
    data, heard = broadcast(noise(0, 200)), threading.Event()
    on_line(monkeypatch, 20, heard.set)
    with serving(data, heard, reset=reset) as url:
        told = run("heads", "live", "run", url, "--study", trained, "--json", "--no-wait")
        assert heard.is_set()
    assert "/cam: the source " in told.stderr
    assert "secret" not in told.output
    (tmp_path / "sent.ts").write_bytes(data)
    record = record_of(trained)
    assert len(record) == len(told.stdout.splitlines())
    assert_close(record[:20], predicted(trained, "run", tmp_path / "sent.ts")[:20])


def test_a_source_that_does_not_open(trained):
    done = threading.Event()
    done.set()
    with serving(b"<html>", done) as url:
        told = run("heads", "live", "run", url, "--study", trained, fails=True).stderr
    assert "/cam: cannot be opened" in told
    assert not (trained / "live").exists()


def test_ctrl_c_saves_the_record(trained, monkeypatch):
    on_line(monkeypatch, 5, lambda: signal.raise_signal(signal.SIGINT))
    found = followed(trained, "run", "A1")
    assert len(found) == 5 + 2  # those that waited for their look-ahead
    assert_close(record_of(trained), found)


def test_a_slow_machine_says_so_and_drops_samples(trained, tmp_path, monkeypatch):
    """Its first answer takes until the whole file has played."""
    write_video(tmp_path / "new.mkv", noise(0, 5))
    monkeypatch.setattr(Stream, "rehearse", lambda self: 0.4)
    monkeypatch.setattr(following, "PATIENCE_S", 0)
    on_line(monkeypatch, 1, lambda: [t.join() for t in set(threading.enumerate()) - others])
    found = train(trained, features="frame")
    others = set(threading.enumerate())
    told = run("heads", "live", found.path, tmp_path / "new.mkv", "--json")
    assert "too slow: a sample takes 400 ms" in told.stderr
    assert "Dropped 3 of 5 samples" in told.stderr
    assert [json.loads(line)["dropped"] for line in told.stdout.splitlines()] == [0, 1, 2, 3, 3]


def test_names_stay_text_in_the_terminal_and_the_record(trained, monkeypatch):
    for path in trained.glob("labels/*"):
        edit(path, "blue", "=[blink]b")
    write(trained / "study.toml", '[gestures]\n"=[blink]b" = "\\u001b]0;x"\n')
    found = train(trained, features="frame", steps=60)
    lines = run("heads", "live", found.path, "A1", "--no-wait").stdout
    assert "%  =[blink]b ?]0;x\n" in lines
    assert all("'=[blink]b" in path.read_text() for path in trained.glob("live/*"))
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    screen = run("heads", "live", found.path, "A1", "--no-wait").stdout
    assert "=[blink]b" in screen and "dropped 0 of 30 samples" in screen and "█" in screen
