# shellcheck shell=bash
# Installs the programs that tests and lints run. Source it from the repository's root.

opencode_version=1.19.5
tools="${CARGO_TARGET_DIR:-target}/tools"
export PATH="$PATH:/usr/sbin" # Debian keeps nginx there.

# Each argument is PROGRAM:PACKAGE.
install_packages() {
  local missing=() sudo=() entry
  for entry; do
    command -v "${entry%:*}" >/dev/null || missing+=("${entry#*:}")
  done
  ((${#missing[@]})) || return 0
  if ! command -v apt-get >/dev/null; then
    echo "$0: install these with your package manager, then run again: ${missing[*]}" >&2
    exit 1
  fi
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

# The platform package holds the binary itself, so no install script has to run.
install_opencode() {
  local folder="opencode-$opencode_version" archive
  if [[ ! -x $tools/$folder/opencode ]]; then
    mkdir -p "$tools/$folder"
    archive=$(npm pack --silent --pack-destination "$tools" "opencode-linux-$(node -p process.arch)@$opencode_version")
    tar -xzf "$tools/$archive" -C "$tools/$folder" package/bin/opencode
    mv "$tools/$folder/package/bin/opencode" "$tools/$folder/opencode"
    rm -r "${tools:?}/$archive" "$tools/$folder/package"
  fi
  ln -sfn "$folder/opencode" "$tools/opencode"
}

# For a program that Debian lacks. Links it as $tools/NAME, or fails.
install_from_conda() {
  local name=$1 version=$2 program installer
  mkdir -p "$tools"
  program="$(realpath "$tools")/$name-$version/bin/$name"
  if [[ ! -x $program ]]; then
    if installer=$(command -v micromamba || command -v mamba || command -v conda); then
      "$installer" create --quiet --yes --prefix "${program%/bin/*}" \
        --override-channels --channel conda-forge "$name=$version" || return
    elif ! program=$(command -v "$name"); then
      echo "$0: put $name $version on the PATH, or install micromamba, with which this script gets it." >&2
      return 1
    fi
  fi
  ln -sfn "$program" "$tools/$name"
}
