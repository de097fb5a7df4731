# Packs the archive of `make dist`; scripts/package defines its path, the version and the source's root.
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w9.gzdio
# Its own libraries are private, so it neither provides nor requires them.
AutoReqProv: no

Name: gpusight
Version: %{release_version}
Release: 1
Summary: Monitor for GPU clusters
License: Apache-2.0
Group: System/Monitoring
Requires: glibc >= 2.28, ca-certificates, tzdata
Requires(pre): shadow-utils
Recommends: openssh-clients
Suggests: python3

%description
Shows who holds each GPU, how well it is used, what that costs and which one
is sick, on SSH hosts, Slurm and Kubernetes. It works alone, and with
Prometheus and Grafana.

%install
mkdir -p %{buildroot}/usr
cd %{buildroot}/usr
mkdir -p bin lib/gpusight lib/systemd share/licenses/gpusight
tar -xf "%{archive}" --strip-components=1 -C lib/gpusight
ln -s ../lib/gpusight/bin/gpusight bin/gpusight
ln -s ../lib/gpusight/bin/gpusight-agent bin/gpusight-agent
mv lib/gpusight/lib/systemd/system lib/systemd
mv lib/gpusight/share/* share
mv lib/gpusight/LICENSE share/licenses/gpusight
mv share/zsh/vendor-completions share/zsh/site-functions
rmdir lib/gpusight/share lib/gpusight/lib/systemd
gzip -9n share/man/man1/gpusight.1
chmod 755 lib/gpusight/lib/*
install -D -m 644 "%{source_root}/deploy/debian/hub.yml" ../etc/gpusight/hub.yml

%pre
getent passwd _gpusight >/dev/null ||
    useradd --system --user-group --home-dir /var/lib/gpusight --shell /sbin/nologin _gpusight

%preun
if [ "$1" -eq 0 ] && [ -d /run/systemd/system ]; then
    systemctl --no-reload disable --now gpusight-hub.service gpusight-agent.service || :
fi

%postun
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    [ "$1" -eq 0 ] || systemctl try-restart gpusight-hub.service gpusight-agent.service || :
fi

%files
%license /usr/share/licenses/gpusight
%dir /etc/gpusight
%config(noreplace) %attr(0640, root, _gpusight) /etc/gpusight/hub.yml
/usr/bin/gpusight
/usr/bin/gpusight-agent
/usr/lib/gpusight
/usr/lib/systemd/system/gpusight-*.service
%doc /usr/share/man/man1/gpusight.1.gz
/usr/share/gpusight
/usr/share/bash-completion/completions/gpusight
/usr/share/fish/vendor_completions.d/gpusight.fish
/usr/share/zsh/site-functions/_gpusight
