"""A sync hook that gives each Herd numbered Pods. It knows nothing of Tenon."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any


def pod(herd: dict[str, Any], number: int) -> dict[str, Any]:
    template = herd["spec"]["template"]
    metadata = {**template["metadata"], "name": f"{herd['metadata']['name']}-{number}"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}


class Hook(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        herd = request["parent"]
        reply = {
            "status": {"replicas": len(request["children"]["Pod.v1"])},
            "children": [pod(herd, number) for number in range(herd["spec"]["replicas"])],
        }
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", 8080), Hook).serve_forever()
