"""Hosted services that need only a key. Each is a row of the form that users give an endpoint."""

from store.config.endpoints import Effort, EndpointConfig, ModelConfig

_ALWAYS_REASONS: tuple[Effort, ...] = ("low", "high", "max")

PRESETS = {
    "openrouter": EndpointConfig(
        "https://openrouter.ai/api/v1",
        key_env="OPENROUTER_API_KEY",
        default_model="anthropic/claude-sonnet-5.5",
        cheap_model="anthropic/claude-haiku-5.5",
    ),
    "deepseek": EndpointConfig(
        "https://api.deepseek.com",
        key_env="DEEPSEEK_API_KEY",
        default_model="deepseek-v4-pro",
        cheap_model="deepseek-flash",
    ),
    "groq": EndpointConfig(
        "https://api.groq.com/openai/v1",
        key_env="GROQ_API_KEY",
        default_model="openai/gpt-oss-120b",
        cheap_model="openai/gpt-oss-20b",
    ),
    "xai": EndpointConfig(
        "https://api.x.ai/v1",
        "responses",
        key_env="XAI_API_KEY",
        default_model="grok-4.7",
        models={"grok-*": ModelConfig(media=("image",), reasoning="from-low")},
    ),
    "mistral": EndpointConfig(
        "https://api.mistral.ai/v1",
        key_env="MISTRAL_API_KEY",
        default_model="mistral-medium-latest",
        models={"*": ModelConfig(media=("image",), efforts=("none", "high"))},
    ),
    "cerebras": EndpointConfig(
        "https://api.cerebras.ai/v1",
        key_env="CEREBRAS_API_KEY",
        default_model="gpt-oss-120b",
        models={
            "*": ModelConfig(media=("image",)),
            "gpt-oss-*": ModelConfig(media=(), efforts=("low", "medium", "high")),
        },
    ),
    "together": EndpointConfig(
        "https://api.together.ai/v1",
        key_env="TOGETHER_API_KEY",
        default_model="moonshotai/Kimi-K3",
        models={"*": ModelConfig(media=("image",), reasoning="enabled")},
    ),
    "fireworks": EndpointConfig(
        "https://api.fireworks.ai/inference/v1",
        key_env="FIREWORKS_API_KEY",
        default_model="accounts/fireworks/routers/kimi-latest",
        models={"*": ModelConfig(media=("image",))},
    ),
    "moonshot": EndpointConfig(
        "https://api.moonshot.ai/v1",
        key_env="MOONSHOT_API_KEY",
        default_model="kimi-k3",
        models={
            "*": ModelConfig(media=("image",), efforts=_ALWAYS_REASONS),
            "kimi-k2*": ModelConfig(reasoning="thinking", efforts=()),
        },
    ),
    "zai": EndpointConfig(
        "https://api.z.ai/api/paas/v4",
        key_env="ZAI_API_KEY",
        default_model="glm-5.4",
        models={
            "*": ModelConfig(media=("image",), reasoning="thinking"),
            "glm-5.[3-9]*": ModelConfig(efforts=_ALWAYS_REASONS),
        },
    ),
}
