"""Prints the API's schema, from which the page's types are generated."""

import json
from pathlib import Path

from pydantic.json_schema import models_json_schema

from pleach.server import views
from pleach.server.app import create_app

if __name__ == "__main__":
    schema = create_app(Path.cwd(), token="").openapi()
    # OpenAPI has no place for a socket's messages, so they are listed among its components.
    frames = (views.Subscribe, views.EventsFrame, views.LiveFrame, views.ChangedFrame)
    _, found = models_json_schema(
        [(frame, "serialization") for frame in frames], ref_template="#/components/schemas/{model}"
    )
    schema["components"]["schemas"] |= found["$defs"]
    print(json.dumps(schema, indent=2))
