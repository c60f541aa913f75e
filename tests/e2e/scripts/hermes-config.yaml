model:
  provider: custom
  default: mock-model
  base_url: http://127.0.0.1:8000/v1
  api_key: mock
  context_length: 128000
security:
  tirith_enabled: false
  allow_lazy_installs: false
  allow_private_urls: true
model_catalog:
  enabled: false
curator:
  enabled: false
auxiliary:
  title_generation:
    enabled: false
mcp_discovery_timeout: 120
platform_toolsets:
  cli: [browser]
bot_desktop:
  min_free_memory_mb: 0
approvals:
  mode: manual
memory:
  nudge_interval: 0
skills:
  creation_nudge_interval: 0
