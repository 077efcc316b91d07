# A catalog that rolls a model back when it goes wrong in production. See docs/incidents.md#the-watch.
# Agents call their LiteLLM alias, and Prometheus scrapes the proxy's /metrics/. Turn those on with
# `litellm_settings: {callbacks: [prometheus]}`. The scrape needs a key of the proxy, unless
# require_auth_for_metrics_endpoint is false there.
# Set the limits from what your agents do today. LiteLLM's latency buckets end at 1, 2, 5, 10, 30, 60 and 120 s,
# and a limit between two of them is compared with an interpolation.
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
    watch:
      duration: 2h
      checks:
        - name: errors
          query: >-
            (sum(rate(litellm_deployment_failure_responses_total{requested_model="$alias", litellm_model_name=~"(.*/)?$model"}[5m])) or vector(0))
            / sum(rate(litellm_deployment_total_requests_total{requested_model="$alias", litellm_model_name=~"(.*/)?$model"}[5m]))
          max: 0.05
          for: 10m
          requests: sum(increase(litellm_deployment_total_requests_total{requested_model="$alias", litellm_model_name=~"(.*/)?$model"}[5m]))
          minRequests: 20
        - name: latency
          query: >-
            histogram_quantile(0.95, sum by (le)
            (rate(litellm_request_total_latency_metric_bucket{requested_model="$alias", model=~"(.*/)?$model"}[5m])))
          max: 30
          for: 10m
          requests: sum(increase(litellm_request_total_latency_metric_count{requested_model="$alias", model=~"(.*/)?$model"}[5m]))
          minRequests: 20
        # A team's own measure of quality, such as the answers that no person overrode. An agent that lacks the
        # metric shows WatchNoData, and is still rolled back by the other checks.
        - name: accepted
          query: >-
            (sum(rate(agent_answers_total{namespace="$namespace", agent="$agent", model="$model", outcome="accepted"}[5m])) or vector(0))
            / sum(rate(agent_answers_total{namespace="$namespace", agent="$agent", model="$model"}[5m]))
          min: 0.9
          for: 15m
          requests: sum(increase(agent_answers_total{namespace="$namespace", agent="$agent", model="$model"}[5m]))
          minRequests: 50
