"""A real etcd, kube-apiserver and kube-controller-manager on loopback, with no root."""

import base64
import json
import secrets
import shutil

import httpx
import trustme

from dev.testbed.cluster import Cluster, write_kubeconfig
from dev.testbed.kube import ApiError
from dev.testbed.processes import Daemons, free_port
from dev.testbed.tools import tool

_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "None", "userGroups": ["system:serviceaccounts:kube-system"]},
        {"level": "Metadata", "userGroups": ["system:serviceaccounts"]},
        {"level": "Metadata", "users": ["operator"]},
    ],
}


class ControlPlane(Cluster):
    """`manifests` is YAML that is applied before the controller manager starts.

    Pass CRDs there: the garbage collector looks for new kinds only every 30 s.
    """

    _bind_address = "127.0.0.1"
    _advertise_address = "127.0.0.1"
    _endpoint_reconciler = "none"  # an Endpoints object may not hold a loopback address
    _controllers = "*,-node-lifecycle-controller"  # the process node sends no heartbeats

    def __init__(self, directory, manifests: str = ""):
        super().__init__(directory, manifests)
        self.operator_kubeconfig = self.directory / "operator.kubeconfig"
        self.serving_certificate = self.directory / "serving.pem"
        self._daemons = Daemons(self.directory, self.env)
        self._port = free_port()
        self._etcd_url = f"http://127.0.0.1:{free_port()}"

    def restart_api_server(self):
        """Kill it, as a crash would, and return once it is ready again on the same port."""
        self._daemons.stop("kube-apiserver")
        self._start_api_server()

    def audit_events(self) -> list[dict]:
        """Requests by the user `operator` and by service accounts outside kube-system, oldest first.

        A watch appears once, when it starts.
        """
        *lines, _unfinished = (self.directory / "audit.log").read_bytes().split(b"\n")
        events = map(json.loads, lines)
        return [e for e in events if e["verb"] != "watch" or e["stage"] == "ResponseStarted"]

    def _start(self):
        self._cleanup.callback(shutil.rmtree, self.directory / "etcd", ignore_errors=True)
        self._cleanup.callback(self._daemons.stop_all)
        self._write_credentials()
        (self.directory / "audit-policy.json").write_text(json.dumps(_AUDIT_POLICY))
        (self.directory / "audit.log").write_text("")
        self._connect()
        self._start_etcd()
        self._start_api_server()
        self._apply_manifests()
        self._start_controller_manager()

    def _launch(self, program, *args):
        self._daemons.start(program, [tool(program), *args])

    def _write_credentials(self):
        ca = trustme.CA()
        ca.cert_pem.write_to_path(self.directory / "ca.pem")
        serving = ca.issue_cert("127.0.0.1", "10.96.0.1", "kubernetes.default.svc")
        serving.private_key_and_cert_chain_pem.write_to_path(self.serving_certificate)
        trustme.CA().private_key_pem.write_to_path(self.directory / "service-accounts.key")
        cluster = {
            "server": f"https://127.0.0.1:{self._port}",
            "certificate-authority-data": base64.b64encode(ca.cert_pem.bytes()).decode(),
        }
        rows = []
        for kubeconfig, user, group in (
            (self.kubeconfig, "admin", "system:masters"),
            (self.operator_kubeconfig, "operator", "system:masters"),
            (self.directory / "controllers.kubeconfig", "system:kube-controller-manager", "controllers"),
        ):
            token = secrets.token_hex(16)
            write_kubeconfig(kubeconfig, cluster, token)
            rows.append(f"{token},{user},{user},{group}\n")
        (self.directory / "tokens.csv").write_text("".join(rows))
        for secret in ("tokens.csv", "service-accounts.key", "serving.pem"):
            (self.directory / secret).chmod(0o600)

    def _start_etcd(self):
        peer_url = f"http://127.0.0.1:{free_port()}"
        shutil.rmtree(self.directory / "etcd", ignore_errors=True)
        self._launch(
            "etcd",
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
        )

    def _start_api_server(self):
        self._launch(
            "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            f"--bind-address={self._bind_address}",
            f"--advertise-address={self._advertise_address}",
            f"--endpoint-reconciler-type={self._endpoint_reconciler}",
            f"--secure-port={self._port}",
            "--tls-cert-file=serving.pem",
            "--tls-private-key-file=serving.pem",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",  # As on OpenShift.
            "--service-cluster-ip-range=10.96.0.0/24",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=service-accounts.key",
            "--service-account-signing-key-file=service-accounts.key",
            "--kubelet-preferred-address-types=InternalIP",
            "--audit-policy-file=audit-policy.json",
            "--audit-log-path=audit.log",
            "--audit-log-maxsize=100000",
        )
        self._daemons.wait_for(self._is_ready, "the API server to be ready")

    def _is_ready(self):
        try:
            return self.kube.request("GET", "/readyz").is_success
        except (ApiError, httpx.TransportError) as error:
            raise AssertionError(error) from error

    def _start_controller_manager(self):
        self._launch(
            "kube-controller-manager",
            "--kubeconfig=controllers.kubeconfig",
            "--use-service-account-credentials",
            "--service-account-private-key-file=service-accounts.key",
            "--root-ca-file=ca.pem",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
            "--flex-volume-plugin-dir=volume-plugins",  # it would create one under /usr
            f"--controllers={self._controllers}",
        )
        self._daemons.wait_for(
            lambda: (
                self.kube.get("ServiceAccount", "default") and self.kube.get("ClusterRole", "admin")["rules"]
            ),
            "the controller manager to start",
        )
