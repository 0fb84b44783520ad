#!/bin/busybox sh
# Process 1 of the Soft-RoCE guest. /command sets $work and "$@": variables, then the command.
set -e
trap 'reboot -f' EXIT
/bin/busybox --install -s /bin
. /command

mkdir -p /proc /dev /host /changes
mount -t proc proc /proc
mount -t devtmpfs dev /dev
for module in /modules/*; do insmod "$module"; done

share=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o "$share,ro,cache=loose" host /host
mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t devtmpfs dev /host/dev
mkdir -p /host/dev/shm /host/dev/pts
mount -t devpts pts /host/dev/pts
ln -s /proc/self/fd /host/dev/fd
ln -s fd/0 /host/dev/stdin
ln -s fd/1 /host/dev/stdout
ln -s fd/2 /host/dev/stderr
mount -t tmpfs -o mode=755 tmpfs /host/run
mount -t tmpfs tmpfs /host/dev/shm

# People build under /tmp, so it shows the host's files, beneath whatever the guest writes.
mount -t tmpfs tmpfs /changes
mkdir -m 1777 /changes/upper /changes/work
mount -t overlay -o lowerdir=/host/tmp,upperdir=/changes/upper,workdir=/changes/work tmp /host/tmp
mkdir -p "/host$work"
mount -t 9p -o "$share,cache=mmap" work "/host$work"

# libibverbs loads every provider that is listed, which is slow under emulation.
if [ -e /host/etc/libibverbs.d/rxe.driver ]; then
    mount -t tmpfs tmpfs /host/etc/libibverbs.d
    echo driver rxe >/host/etc/libibverbs.d/rxe.driver
fi

# Without duplicate address detection, the GID table is complete at once.
address=192.0.2.1
hostname localhost
echo 0 >/proc/sys/net/ipv6/conf/dummy0/accept_dad
ip link set lo up
ip link set dummy0 address 02:00:00:00:00:01 mtu 9000 up
ip addr add $address/24 dev dummy0
chroot /host "$rdma" link add rxe0 type rxe netdev dummy0
ulimit -l unlimited

port() {
    until named=$(grep -lx "$1" /host/sys/class/virtio-ports/*/name); do sleep 0.01; done
    echo "/dev/$(basename "${named%/name}")"
}

# A port can be opened only once, so the command gets pipes, which /dev/stdout can reopen.
mkfifo /out /err
cat /out >"$(port out)" &
spared=" 1 $! "
cat /err >"$(port err)" &
spared="$spared$! "
status=0
setsid chroot /host /usr/bin/env -i -C "$work" -- RXE_ADDR=$address RXE_GID_INDEX=1 "$@" \
    </dev/null >/out 2>/err || status=$?

# Whatever it left running would hold the pipes open.
cd /proc
for process in [0-9]*; do
    case $spared in *" $process "*) ;; *) kill -KILL "$process" 2>/dev/null || true ;; esac
done
wait
sync
echo $status >"$(port status)"
