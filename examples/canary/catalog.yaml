# A catalog whose changes reach live traffic in steps. It needs the LiteLLM proxy of examples/serving, with its
# callback, and prometheus.url in the chart. Replace the URL and the model names with your own.
apiVersion: tiergate.dev/v1alpha1
kind: TierCatalog
metadata:
  name: default
spec:
  endpoints:
    - {name: gateway, url: https://llm.example.com/v1}
  tiers:
    - {name: premium, endpoint: gateway, model: large-2}
    - {name: value, endpoint: gateway, model: small-2}
  litellm:
    enabled: true
  policy:
    canary:
      steps:
        - {weight: 5, for: 30m}
        - {weight: 25, for: 1h}
    watch:
      checks:
        # The callback counts each attempt, so a canary's errors show even though callers get a retry's answer.
        - name: errors
          query: >-
            sum(increase(tiergate_arm_errors_total{model_id="$arm"}[5m]))
            / sum(increase(tiergate_arm_requests_total{model_id="$arm"}[5m]))
          requests: sum(increase(tiergate_arm_requests_total{model_id="$arm"}[5m]))
          minRequests: 10
          maxIncrease: 0.02
          max: 0.1 # Holds the step while both arms err, and watches the model after the last step.
          for: 5m
        - name: latency # The mean, in seconds.
          query: >-
            sum(increase(tiergate_arm_latency_seconds_sum{model_id="$arm"}[5m]))
            / sum(increase(tiergate_arm_latency_seconds_count{model_id="$arm"}[5m]))
          requests: sum(increase(tiergate_arm_latency_seconds_count{model_id="$arm"}[5m]))
          minRequests: 10
          maxIncrease: 2
          max: 60
          for: 5m
        - name: cut-off # Answers that ended at the token limit.
          query: >-
            sum(increase(tiergate_arm_cut_off_total{model_id="$arm"}[5m]))
            / sum(increase(tiergate_arm_latency_seconds_count{model_id="$arm"}[5m]))
          requests: sum(increase(tiergate_arm_latency_seconds_count{model_id="$arm"}[5m]))
          minRequests: 10
          maxIncrease: 0.02
          for: 5m
        # A team's own measure of quality. The agent labels each answer with the response header x-litellm-model-id.
        # Every agent of the catalog must export it, since a check with no data ends no step.
        # - name: accepted
        #   query: >-
        #     (sum(increase(agent_answers_total{arm="$arm", outcome="accepted"}[15m])) or vector(0))
        #     / sum(increase(agent_answers_total{arm="$arm"}[15m]))
        #   requests: sum(increase(agent_answers_total{arm="$arm"}[15m]))
        #   minRequests: 30
        #   maxDecrease: 0.05
        #   for: 15m
