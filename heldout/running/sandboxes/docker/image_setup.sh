# Runs as root in a Docker build: adds the agent, runs setup.sh, and hands over what that left.
# It needs only the programs that Debian's slim images and Alpine both have.
set -eu
umask 022
here=$(dirname "$0")
notes=/etc/heldout
settings=/run/heldout-build
system='/usr /etc /bin /sbin /lib /lib32 /lib64 /libx32'

# First among those with its ID, so that the image's own name for that ID still works.
add_account() {
    touch "$1"
    others=$(grep -v '^agent:' "$1" || true)
    {
        echo "$others" | grep -v '^[^:]*:[^:]*:1000:' || true
        echo "$2"
        echo "$others" | grep '^[^:]*:[^:]*:1000:' || true
    } >"$1"
}

outside_system() {
    find / -xdev \( -path /proc -o -path /sys -o -path /dev -o -path /usr -o -path /etc \
        -o -path /bin -o -path /sbin -o -path /lib -o -path /lib32 -o -path /lib64 \
        -o -path /libx32 -o -path /workspace -o -path "$here" -o -path $settings \) \
        -prune -o "$@"
}

each_line() {
    tr '\n' '\0' | xargs -0 -r "$@"
}

refuse_logins() {
    holders=$(find / -xdev -path $settings -prune -o -type f -newer $notes/before \
        -exec grep -lFf $settings/logins {} + || true)
    if [ -n "$holders" ]; then
        echo "An agent could read the login of a proxy or package index. Have setup.sh remove:"
        echo "$holders"
        exit 1
    fi
}

# An archive that root unpacks keeps its owners, and 1000 is the usual one.
take_from_agent() {
    find "$1" -xdev -user 1000 -exec chown -h 0 {} +
    find "$1" -xdev ! -type l \( -perm -002 -o -group 1000 -perm -020 \) -exec chmod go-w {} +
}

# Whoever owns a folder can rename what is in it, unless the folder is sticky and another's.
pin() {
    folder=${1%/*}
    while [ -n "$folder" ]; do
        if [ -n "$(find "$folder" -prune -user 1000)" ]; then
            chown 0:1000 "$folder"
            chmod g+rwx,+t "$folder"
        elif [ -n "$(find "$folder" -prune \( -perm -002 -o -group 1000 -perm -020 \))" ]; then
            chmod +t "$folder"
        fi
        folder=${folder%/*}
    done
}

let_agent_reach() {
    folder=$1
    while [ -n "$folder" ]; do
        if [ -d "$folder" ]; then find "$folder/" -prune ! -perm -005 -exec chmod a+rx {} +; fi
        folder=${folder%/*}
    done
}

shell=/bin/sh
if [ -x /bin/bash ]; then shell=/bin/bash; fi
add_account /etc/passwd "agent:x:1000:1000::/home/agent:$shell"
add_account /etc/group agent:x:1000:
mkdir -p /workspace /home/agent /grading /run /tmp /var/tmp $notes
chmod 1777 /run /tmp /var/tmp
: >$notes/variables

if [ -e "$here/setup.sh" ]; then
    outside_system -print >$notes/before
    (
        cd /workspace
        export HOME=/home/agent HELDOUT_ENV=$notes/variables
        sh $settings/with-variables "$shell" -ec ". $here/setup.sh" ./setup.sh
    )
    if [ -e $settings/logins ]; then refuse_logins; fi
    outside_system -print | sort - $notes/before $notes/before | uniq -u | each_line chown -h 1000:1000
    outside_system -type f -newer $notes/before -exec chown 1000:1000 {} +
    rm $notes/before
fi
find /workspace /home/agent /grading ! -user 1000 -exec chown -h 1000:1000 {} +

outside_system \( -name pyvenv.cfg -o -name conda-meta -o -type d \
    \( -name bin -o -name site-packages -o -name node_modules -o -name '*.dist-info' \) \) \
    -print -prune | sed -e 's|/pyvenv\.cfg$||' -e 's|/conda-meta$||' -e 's|/[^/]*\.dist-info$||' \
    -e '/^$/d' | sort -u >$notes/read-only
while read -r programs; do
    take_from_agent "$programs"
    pin "$programs"
    let_agent_reach "$programs"
done <$notes/read-only
for part in $system; do
    if [ -d "$part" ]; then take_from_agent "$part"; fi
done
let_agent_reach /root
echo "$PATH" | tr : '\n' | grep '^/' | while read -r entry; do let_agent_reach "$entry"; done
