# The platform team's object. Replace the URL and the model names with your own.
apiVersion: tiergate.dev/v1alpha1
kind: TierCatalog
metadata:
  name: default
spec:
  endpoints:
    - name: gateway
      url: https://llm.example.com/v1
      # A Secret in the runs namespace, if the endpoint needs a key:
      # apiKeySecretRef: {name: llm, key: apiKey}
      maxConcurrency: 8
  tiers: # best first
    - {name: premium, endpoint: gateway, model: large-2}
    - {name: mid, endpoint: gateway, model: large-2, parameters: {reasoning_effort: low}}
    - {name: value, endpoint: gateway, model: small-2}
    - {name: budget, endpoint: gateway, model: tiny-1}
  policy:
    safeTier: premium
    onWeakenedEvalSet: Hold # a model that failed cannot pass on an EvalSet that was eased since
