"""A source's latest text as a sensor, which Home Assistant discovers by itself."""

import hashlib

from streamspot.messages import Event, encode

MAX_STATE = 255  # characters; Home Assistant refuses a longer state
RESERVED_STATES = ("None", "unknown", "unavailable")


class Sensor:
    """Names and scene text go only into JSON values, never into a topic, an id or a template."""

    def __init__(self, source: str, status_topic: str) -> None:
        identity = f"streamspot_{hashlib.sha256(status_topic.encode()).hexdigest()[:16]}"
        self.config_topic = f"homeassistant/sensor/{identity}/config"
        self.state_topic = f"homeassistant/sensor/{identity}/state"
        self.config = encode(
            {
                "name": "Text",
                "unique_id": identity,
                "icon": "mdi:ocr",
                "device": {"identifiers": [identity], "name": source, "model": "streamspot"},
                "origin": {"name": "streamspot"},
                "qos": 1,
                "state_topic": self.state_topic,
                "value_template": "{{ value_json.state }}",
                "json_attributes_topic": self.state_topic,
                "availability_topic": status_topic,
                "availability_template": "{{ value_json.state == 'live' }}",
                "payload_available": "True",
                "payload_not_available": "False",
            }
        )

    @staticmethod
    def state(event: Event) -> bytes:
        shown = f'"{event.text}"' if event.text in RESERVED_STATES else event.text[:MAX_STATE]
        attributes = ("text", "confidence", "line", "match", "id", "captured_at")
        return encode({"state": shown} | {name: getattr(event, name) for name in attributes})
