"""The front end for TypeScript, JavaScript and ArkTS."""
