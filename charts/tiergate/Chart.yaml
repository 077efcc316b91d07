apiVersion: v2
name: tiergate
description: Holds an AI agent's model downgrade until an eval passes.
type: application
version: 0.3.0
appVersion: 0.3.0
# ValidatingAdmissionPolicy is stable from 1.30.
kubeVersion: ">=1.30.0-0"
