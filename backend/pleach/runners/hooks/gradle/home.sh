# shellcheck shell=sh
# Sourced before a check. Only Gradle's home can give an init script to a `./gradlew` that a recipe
# starts, and the user's own builds must not get it. So checks have a second home, made of links.

pleach_gradle=${GRADLE_USER_HOME:-$HOME/.gradle}
if (
  mkdir -p "$pleach_gradle/pleach/init.d" && cd "$pleach_gradle/pleach" &&
    mkdir -p ../caches ../wrapper ../jdks || exit
  for each in caches wrapper jdks gradle.properties gradle.encrypted.properties init.gradle init.gradle.kts; do
    [ ! -e "../$each" ] || [ -e "$each" ] || ln -s "../$each" .
  done
  for each in ../init.d/*; do
    [ ! -e "$each" ] || [ -e "${each#../}" ] || ln -s "../$each" init.d
  done
  [ init.d/pleach.gradle -ef "${pleach_script%/*}/pleach.gradle" ] ||
    ln -sf "${pleach_script%/*}/pleach.gradle" init.d
) 2> /dev/null; then
  export GRADLE_USER_HOME="$pleach_gradle/pleach"
  # A build from the configuration cache runs no init script.
  export GRADLE_OPTS="${GRADLE_OPTS:-} -Dorg.gradle.configuration-cache=false"
fi
