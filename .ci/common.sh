# For the scripts of this folder: $checkout, a $scratch folder that goes at the end, and uv.
checkout="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
scratch="$(mktemp -d)"
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
unset PYTHONDONTWRITEBYTECODE  # or every start of Python would compile pandas anew

if ! command -v uv >/dev/null; then
  python3 -m pip install --quiet --root-user-action ignore --target "$scratch/uv" uv
  export PATH="$scratch/uv/bin:$PATH"
fi

# Print the versions that an install would take. It fails if one of them has no wheel.
resolve() {
  local platform="$1" python="$2"
  (cd "$checkout" && uv pip compile --quiet --no-header --no-annotate --only-binary :all: \
    pyproject.toml --python-platform "$platform" --python-version "$python" "${@:3}")
}
