# shellcheck shell=bash
# bin/node and bin/npm, where the system's are missing or older than 20, as Debian 12's are.
if ! { command -v npm && (($(node -p 'parseInt(process.versions.node)') >= 20)); }; then
    command -v micromamba || fail "Node.js 20 needs micromamba; run tests/setup.sh micromamba"
    MAMBA_ROOT_PREFIX=$PWD/mamba micromamba create -y -p "$PWD/prefix" -c conda-forge nodejs=20.20.2
    mkdir bin
    ln -s ../prefix/bin/{node,npm} bin
    rm -r mamba
fi
