"""Module resolution for TypeScript, JavaScript and ArkTS."""
