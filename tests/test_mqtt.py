"""`--mqtt`, against mosquitto."""

import json
import os
import random
import re
import socket
import subprocess
from contextlib import contextmanager
from urllib.parse import quote, unquote

import jinja2
import pytest

from streamspot import StreamspotError, UsageError, messages, watch
from streamspot.outputs.faults import Faults
from streamspot.outputs.network.mqtt import connection, publisher
from streamspot.outputs.network.mqtt.address import BrokerAddress
from streamspot.outputs.output import Report
from streamspot.pipeline import pipeline
from streamspot.pipeline.output_worker import OutputWorker
from streamspot.sources.frame import Stamp
from streamspot.sources.health import Health
from testbed.brokers import Mosquitto
from testbed.links import Link
from testbed.processes import COMMAND, PATIENCE, answer, free_port, running, streamspot, wait_until
from tests.helpers import ONE_EXIT, story


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("broker")) as server:
        yield server


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0.05)


@contextmanager
def publishing(url, source="door", **options):
    """The output as a pipeline runs it, with events made by hand. Gives `tell` and the faults."""
    faults, told = Faults(), []
    worker = OutputWorker(publisher.MqttPublisher(url, "r", {source: Health()}, **options), faults)

    def tell(text, id=0, kind=messages.Appeared):
        header = Report(source, "r", Stamp()).header(len(told))
        times = {"first_time": 0, "last_time": 0} if kind is messages.Lost else {}
        quad = ((0, 0),) * 4
        told.append(kind(**header, **times, id=id, text=text, confidence=1, quad=quad, line=text))
        worker.put(Report(source, "r", Stamp(), told[-1:]), None)

    try:
        yield tell, faults
    finally:
        worker.finish()
        worker.join()


def contents(received, kind):
    return [each.content for each in received if f"/{kind}/" in each.topic]


def test_a_short_file_is_delivered_over_tls_before_the_exit_and_no_password_shows(broker, clip):
    url = f"mqtts://gate:p@ss:w#rd@127.0.0.1:{broker.tls_port}"
    with broker.subscriber("streamspot/#") as received:
        options = ["--ca-file", broker.certificate, "--frames", "--unit", "sign", "--verbose"]
        result = streamspot("run", clip, "--mqtt", url, *options)
        wait_until(lambda: received and received[-1].content.get("state") == "ended")
    assert result.returncode == 0 and story(result.lines) == ONE_EXIT
    assert [each.content for each in received if "status" not in each.topic] == result.lines
    assert {(each.topic, each.qos) for each in received if "status" not in each.topic} == {
        ("streamspot/text/exit", 1),
        ("streamspot/frame/exit", 0),
    }
    status = broker.retained("streamspot/status/exit")
    assert (status["state"], status["events"]) == ("ended", 2) and "offline" not in status
    assert "w#rd" not in result.stderr + result.stdout + str(received)


def test_a_live_run_outlasts_the_broker_and_leaves_a_will_for_each_source(broker, clip):
    port, url = free_port(), f"mqtt://127.0.0.1:{broker.port}/site/gate"
    options = ["--realtime", "--loop", "--metrics", "--port", port, "--verbose"]
    health = f"http://127.0.0.1:{port}/health"
    with broker.subscriber("site/gate/#") as received:
        with running("run", clip, clip, "--mqtt", url, *options) as run:
            wait_until(lambda: len(run.lines) >= 2)
            with broker.away():
                wait_until(lambda: "mqtt://" in answer(health)[1])
                assert answer(health)[0] == 503
            wait_until(lambda: "mqtt://" not in answer(health)[1])
            wait_until(lambda: contents(received, "status")[-1]["words"])
        for name in ("exit", "exit-2"):
            topic = f"site/gate/status/{name}"
            will = wait_until(lambda t=topic: (s := broker.retained(t)).get("offline") and s)
            status = messages.decode(json.dumps(will))
            assert (status.source, status.state, status.words) == (name, "stalled", [])
    assert not [line for line in run.log if "error" in line]


def test_a_watch_that_publishes_need_not_be_iterated(broker, clip, monkeypatch):
    monkeypatch.setattr(pipeline, "CALLER_DEPTH", 1)
    url = f"mqtt://127.0.0.1:{broker.port}/unread"
    with broker.subscriber("unread/text/#") as received, watch(clip, mqtt=url, frames=True):
        wait_until(lambda: story(contents(received, "text")) == ONE_EXIT)


def test_a_closed_stdout_leaves_the_broker_its_events(broker, clip):
    reader, writer = os.pipe()
    os.close(reader)
    url = f"mqtt://127.0.0.1:{broker.port}/closed"
    with broker.subscriber("closed/text/#") as received, os.fdopen(writer) as stdout:
        command = [*COMMAND, "run", clip, "--frames", "--realtime", "--mqtt", url]
        subprocess.run(command, stdout=stdout, timeout=PATIENCE)
        wait_until(lambda: story(contents(received, "text")) == ONE_EXIT)
    assert received[-1].content["reason"] == "ended"


def test_what_happens_while_the_broker_restarts_arrives_in_order_and_is_no_failure(broker):
    with (
        broker.subscriber("restart/text/#") as received,
        publishing(f"mqtt://127.0.0.1:{broker.port}/restart") as (tell, faults),
    ):
        tell("before")
        wait_until(lambda: received)
        with broker.away():
            wait_until(lambda: faults.current)
            for number in range(300):
                tell("meanwhile", number)
        wait_until(lambda: received[-1].content["seq"] == 300 and not faults.current)
    assert list(dict.fromkeys(each.content["seq"] for each in received)) == list(range(301))
    assert faults.history == []


def test_events_sent_into_a_silent_link_are_sent_again(broker, monkeypatch):
    monkeypatch.setattr(connection, "KEEPALIVE_SECONDS", 1)
    with broker.subscriber("silent/text/#") as received, Link(broker.port) as link:
        with publishing(f"mqtt://127.0.0.1:{link.port}/silent") as (tell, faults):
            tell("first")
            wait_until(lambda: received)
            with link.silence():
                tell("second")
            wait_until(lambda: ("appeared", "second") in story(contents(received, "text")))
        assert faults.history == []


def test_a_full_backlog_keeps_each_lost_and_the_newest_and_fails_the_run(broker, monkeypatch):
    monkeypatch.setattr(connection, "BACKLOG_EVENTS", 4)
    with broker.subscriber("full/text/#") as received:
        with publishing(f"mqtt://127.0.0.1:{broker.port}/full") as (tell, faults):
            tell("0")
            wait_until(lambda: received)
            with broker.away():
                wait_until(lambda: faults.current)
                tell("0", 0, messages.Lost)
                for number in range(1, 51):
                    tell(str(number), number)
                    tell(str(number), number, messages.Lost)
        wait_until(lambda: ("lost", "50") in story(contents(received, "text")))
    told = list(dict.fromkeys(story(contents(received, "text"))))
    assert told == [(kind, text) for text in ("0", "49", "50") for kind in ("appeared", "lost")]
    assert "the backlog was full" in faults.history[0]


def test_a_broker_that_never_answers_holds_up_no_file_and_the_loss_is_told(clip, monkeypatch):
    monkeypatch.setattr(publisher, "FLUSH_SECONDS", 0.1)
    monkeypatch.setattr(connection, "KEEPALIVE_SECONDS", 600)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url, events = f"mqtt://127.0.0.1:{mute.getsockname()[1]}", []
        with pytest.raises(
            StreamspotError, match=f"^{url}: 2 events were not delivered: no answer"
        ):
            events.extend(watch(clip, mqtt=url))
    assert story(events) == ONE_EXIT


@pytest.mark.parametrize(
    ("url", "trusted", "cause"),
    [
        ("mqtts://percent:100%25sure@127.0.0.1:{tls}", True, None),
        ("mqtts://gate:p%40ss%3Aw%23rd@127.0.0.1:{tls}", True, None),
        ("mqtts://gate:hunter2@127.0.0.1:{tls}", True, "the user name or password is wrong"),
        ("mqtts://127.0.0.1:{tls}", True, "needs a user name"),
        ("mqtts://gate:hunter2@127.0.0.1:{tls}", False, "certificate is not trusted"),
        ("mqtts://gate:hunter2@localhost:{tls}", True, "certificate is for another host"),
        ("mqtt://gate:hunter2@127.0.0.1:{tls}", True, "does that port need mqtts"),
        ("mqtts://gate:hunter2@127.0.0.1:{plain}", True, "TLS failed"),
    ],
)
def test_logins_and_certificates_are_checked(broker, caplog, monkeypatch, url, trusted, cause):
    url = url.format(tls=broker.tls_port, plain=broker.port)
    caplog.set_level("DEBUG")
    with publishing(url, ca_file=broker.certificate if trusted else None) as (tell, faults):
        tell("EXIT")
        if cause:
            monkeypatch.setattr(publisher, "FLUSH_SECONDS", 0)
            wait_until(lambda: faults.current)
    assert [cause in line for line in faults.history] == [True] * bool(cause)
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(
    "url",
    [
        "gate:hunter2@broker",
        "tcp://gate:hunter2@broker",
        "mqtt:/gate:hunter2@broker",
        "mqtt://gate:hunter2",
        "mqtt://gate:hunter2@",
        "mqtt://gate:hunter2@broker:99999",
        "mqtt://gate:hunter2@broker:0",
        "mqtt://gate:hunter2@a..b",
        "mqtt://gate:hunter2@[::zz]",
        "mqtt://gate:hunter2@broker/a@b",
        "mqtt://gate:hunter2@broker/a/#",
        "mqtt://gate:hunter2@broker/$SYS",
        "mqtt://broker/?password=hunter2",
    ],
)
def test_a_wrong_url_is_refused_without_its_password(url):
    with pytest.raises(UsageError) as refusal:
        BrokerAddress.of(url)
    assert "hunter2" not in str(refusal.value)


def test_home_assistant_needs_a_broker(clip):
    with pytest.raises(UsageError, match="needs mqtt"):
        watch(clip, home_assistant=True)


def test_any_password_is_kept_out_of_sight_and_any_name_makes_a_topic_of_its_own():
    chance = random.Random(0)
    for _ in range(300):
        text = "".join(chance.choices("a2B+#%@:? {}é$\x7f\x85\uffff", k=8))
        address = BrokerAddress.of(f"mqtts://me:{quote(text, safe='')}@[::1]/a/b/")
        assert (address.host, address.port, address.label) == ("::1", 8883, "mqtts://[::1]")
        assert address.logins[0] == ("me", text.encode()) and text not in repr(address)
        level = address.topic(messages.topic_of("text", text)).removeprefix("a/b/text/")
        assert unquote(level) == text and level.isprintable() and not re.search("[+#/]", level)


def test_home_assistant_shows_any_text_of_any_source_also_after_a_restart(broker):
    name, url = "door #1 {{ 7*7 }}+", f"mqtt://127.0.0.1:{broker.port}/home"

    def rendered(template, content):
        return jinja2.Template(config[template]).render(value_json=content)

    with publishing(url, name, home_assistant=True) as (tell, _):
        with broker.subscriber("homeassistant/sensor/+/config") as found:
            topic, config, *_ = wait_until(lambda: found)[0]
        assert re.fullmatch(r"homeassistant/sensor/\w+/config", topic, re.ASCII)
        assert config.pop("device")["name"] == name
        assert not [key for key in config if "7*7" in str(config[key]) and "topic" not in key]
        texts = ["{{ 7*7 }}", 'a "b" \\', "None", "unavailable", "x" * 300]
        with broker.subscriber(config["state_topic"]) as states:
            for text in texts:
                tell(text)
            tell("gone", kind=messages.Lost)
            wait_until(lambda: len(states) == len(texts))
        shown = [rendered("value_template", each.content) for each in states]
        assert shown == [*texts[:2], '"None"', '"unavailable"', "x" * 255]
        with broker.away(forgetting=True):
            pass
        with broker.subscriber(topic, config["state_topic"]) as again:
            wait_until(lambda: len(again) == 2)
    assert broker.retained(config["state_topic"])["text"] == texts[-1]
    status = broker.retained(config["availability_topic"])
    assert rendered("availability_template", status) == config["payload_not_available"]
    live = status | {"state": "live"}
    assert rendered("availability_template", live) == config["payload_available"]
