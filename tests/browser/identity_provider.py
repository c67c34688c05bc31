"""An OpenID Connect provider that believes any address. Run: python identity_provider.py PORT"""

import json
import secrets
import sys
import time
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

PORT = int(sys.argv[1])
ISSUER = f"http://127.0.0.1:{PORT}"
KEY = RSAKey.generate_key(2048, {"kid": "test"})
DOCUMENTS = {
    "/.well-known/openid-configuration": {
        "issuer": ISSUER,
        "authorization_endpoint": f"{ISSUER}/authorize",
        "token_endpoint": f"{ISSUER}/token",
        "jwks_uri": f"{ISSUER}/keys",
        "id_token_signing_alg_values_supported": ["RS256"],
    },
    "/keys": {"keys": [KEY.as_dict(private=False)]},
}
grants = {}


class Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        asked = dict(parse_qsl(address.query))
        if address.path != "/authorize":
            self.answer(json.dumps(DOCUMENTS.get(address.path)))
        elif "email" in asked:
            grants[code := secrets.token_hex()] = asked
            back = urlencode({"code": code, "state": asked["state"]})
            self.answer("", status=302, Location=f"{asked['redirect_uri']}?{back}")
        else:
            kept = "".join(
                f'<input type="hidden" name="{escape(name)}" value="{escape(value)}">'
                for name, value in asked.items()
            )
            form = f'<form>{kept}<input name="email"><button>Authorize</button></form>'
            self.answer(form, "text/html")

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked, now = grants.pop(form["code"]), int(time.time())
        claims = {"iss": ISSUER, "aud": asked["client_id"], "nonce": asked["nonce"]}
        claims |= {"sub": asked["email"], "email": asked["email"], "iat": now, "exp": now + 3600}
        token = jwt.encode({"alg": "RS256", "kid": "test"}, claims, KEY)
        self.answer(json.dumps({"id_token": token, "access_token": "-", "token_type": "Bearer"}))

    def answer(self, body, kind="application/json", status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())


ThreadingHTTPServer(("127.0.0.1", PORT), Provider).serve_forever()
