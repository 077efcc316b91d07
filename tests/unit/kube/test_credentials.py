"""Which proxy a kubeconfig leads to, and which authorities it trusts. No cluster is needed."""

import base64
import ipaddress
import os
import socket
import ssl
from datetime import UTC, datetime, timedelta

import aiohttp
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from dev.testbed.cluster import write_kubeconfig
from dev.testbed.http_server import BackgroundServer, Handler
from tiergate.kube.credentials import Credentials
from tiergate.kube.kubeconfig import Context

PROXY = "http://proxy.example.com:3128"


@pytest.mark.parametrize(
    ("server", "no_proxy", "proxied"),
    [
        ("api.example.com", "", True),
        ("api.example.com", "other.example.com, 10.0.0.0/8", True),
        ("api.example.com", "ample.com", True),
        ("api.example.com", "a, example.com", False),
        ("api.example.com:6443", "*.example.com", False),
        ("api.example.com:6443", "api.example.com:443", True),
        ("api.example.com", "*", False),
        ("10.1.2.3:6443", "10.0.0.0/8", False),
        ("[fd00::1]:6443", "fd00::/8", False),
        ("localhost:6443", "", False),
    ],
)
def test_no_proxy(monkeypatch, server, no_proxy, proxied):
    monkeypatch.setattr(os, "environ", {"https_proxy": PROXY, "NO_PROXY": no_proxy})
    assert Context("a", "b", {"server": f"https://{server}"}, {}).proxy == (PROXY if proxied else None)


def certificate(name, key, signer, extension):
    """It has no key identifiers, like those of EKS clusters that were created on 1.16 or earlier."""
    issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("kubernetes", name))
    now, day = datetime.now(UTC), timedelta(days=1)
    builder = x509.CertificateBuilder(issuer, subject, key.public_key(), len(name), now - day, now + day)
    signed = builder.add_extension(extension, critical=True).sign(signer, hashes.SHA256())
    return signed.public_bytes(serialization.Encoding.PEM)


class Empty(Handler):
    def do_GET(self):
        self.reply(200, b"", {})


async def test_an_authority_without_key_identifiers_is_trusted_and_another_is_not(tmp_path):
    ours, other, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(3))
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "serving.pem").write_bytes(certificate("kube-apiserver", key, ours, names) + private)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "serving.pem")
    listener = tls.wrap_socket(socket.create_server(("127.0.0.1", 0)), server_side=True)
    url, server = f"https://127.0.0.1:{listener.getsockname()[1]}", BackgroundServer(listener, Empty, None)

    async def status(trusted):
        authority = certificate("kubernetes", trusted, trusted, x509.BasicConstraints(True, None))
        cluster = {"server": url, "certificate-authority-data": base64.b64encode(authority).decode()}
        credentials = await Credentials.load(str(write_kubeconfig(tmp_path / "config", cluster, "t")), None)
        async with credentials.session() as session, session.get(url) as response:
            return response.status

    try:
        assert await status(ours) == 200
        with pytest.raises(aiohttp.ClientConnectorCertificateError):
            await status(other)
    finally:
        server.stop()
