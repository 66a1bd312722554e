"""Receipts and keys that other libraries read or write."""

import json

import jwt
import pytest
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa

pytestmark = pytest.mark.slow

SIGN = ["detect", "--sign", "key"]
VERIFY = ["verify", "--key", "key.pub"]


def test_pyjwt_reads_our_receipts_and_we_read_its(philomark, config, tmp_path, marked_ids):
    philomark("keygen", "--signing", "key")
    private, public = ((tmp_path / name).read_text() for name in ("key", "key.pub"))
    (result,) = philomark(*SIGN, "--spans", stdin=json.dumps(marked_ids)).results
    claims = jwt.decode(result["receipt"], public, algorithms=["EdDSA"], issuer="philomark")
    assert philomark(*VERIFY, stdin=result["receipt"]).results == [claims]

    def verify(claims, header=None, status=0):
        return philomark(*VERIFY, stdin=jwt.encode(claims, private, "EdDSA", header), status=status)

    assert verify(claims).results == [claims]
    for other in ({"sub": "a login"}, {**claims, "iss": "other"}, {**claims, "verdict": "human"}):
        assert "not those of a receipt" in verify(other, status=1).stderr
    assert "crit" in verify(claims, {"crit": ["exp"]}, status=1).stderr


def test_keys_from_elsewhere(philomark, config, tmp_path):
    def save(key, encryption):
        pem, public = forms.Encoding.PEM, forms.PublicFormat.SubjectPublicKeyInfo
        (tmp_path / "key").write_bytes(
            key.private_bytes(pem, forms.PrivateFormat.PKCS8, encryption)
        )
        (tmp_path / "key.pub").write_bytes(key.public_key().public_bytes(pem, public))

    save(ed25519.Ed25519PrivateKey.generate(), forms.NoEncryption())
    assert len(philomark(*VERIFY, stdin=philomark(*SIGN, stdin="words").stdout).results) == 1

    for kind, key in [
        ("RSA", rsa.generate_private_key(65537, 2048)),
        ("EC", ec.generate_private_key(ec.SECP256R1())),
        ("ED448", ed448.Ed448PrivateKey.generate()),
    ]:
        save(key, forms.NoEncryption())
        for command in (SIGN, VERIFY):
            refusal = philomark(*command, status=2).stderr
            assert f"of type {kind}, but receipts need Ed25519" in refusal

    # With no terminal, OpenSSL would take the passphrase from standard input.
    save(ed25519.Ed25519PrivateKey.generate(), forms.BestAvailableEncryption(b"sesame"))
    run = philomark(*SIGN, stdin="sesame\n", start_new_session=True, status=2)
    assert run.stderr.startswith("philomark: the file that --sign names is encrypted")
    assert "holds a private key" in philomark("verify", "--key", "key", status=2).stderr
