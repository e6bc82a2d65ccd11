# shellcheck shell=bash
# Finds the JDKs on this computer.

# Prints the home of the JDK that Maven uses.
current_jdk() {
  "${JAVA_HOME:+$JAVA_HOME/bin/}java" -XshowSettings:properties -version 2>&1 |
    sed -n 's/^ *java\.home = //p'
}

# Prints a JDK's major version.
jdk_version() {
  sed -n 's/^JAVA_VERSION="\([0-9]*\).*/\1/p' "$1/release"
}

# Prints the homes of the JDKs in the same directory as the given one: one for each further major
# version from 17 on.
jdks_beside() {
  local home version seen
  seen=" $(jdk_version "$1") "
  for home in "$(dirname "$1")"/*; do
    if [[ -f $home/release && -x $home/bin/java ]]; then
      version=$(jdk_version "$home")
      if ((version >= 17)) && [[ $seen != *" $version "* ]]; then
        seen+="$version "
        printf '%s\n' "$home"
      fi
    fi
  done
}
