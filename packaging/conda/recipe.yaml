# The tree of the tarball, so its libraries ask nothing of an environment's own. `./dev package` builds this.
package:
  name: logwake
  version: ${{ env.get("LOGWAKE_VERSION") }}

source:
  path: ${{ env.get("LOGWAKE_TREE") }}
  use_gitignore: false

build:
  script: cp -R bin lib share "$PREFIX"
  dynamic_linking:
    binary_relocation: false

requirements:
  run:
    - __glibc >=2.28

about:
  summary: Keeps a copy of a live database in another system, exactly once
  license: Apache-2.0
  license_file: share/licenses/logwake/
