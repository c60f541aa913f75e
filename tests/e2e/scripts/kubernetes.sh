#!/bin/sh
# Starts an API server on loopback, applies the manifests in /tmp/deploy, and prints what it has stored.
set -eu
cd /tmp
openssl genrsa -out accounts.key 2048
echo 'secret,admin,1,system:masters' >tokens.csv
etcd --data-dir etcd >etcd.log 2>&1 &
kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certificates --bind-address 127.0.0.1 \
  --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24 \
  --token-auth-file tokens.csv --service-account-issuer https://test --service-account-key-file accounts.key \
  --service-account-signing-key-file accounts.key >apiserver.log 2>&1 &
server=$!
ask() { kubectl --server https://127.0.0.1:6443 --insecure-skip-tls-verify --token secret "$@"; }
until ask get --raw /readyz >/dev/null 2>&1; do
  kill -0 $server || { tail apiserver.log >&2 && exit 1; }
  sleep 0.5
done

for group in deploy/kubernetes/groups/*; do
  openssl rand -hex 32 >"$group/token"
done
ask apply --validate=strict --warnings-as-errors -k deploy/kubernetes >&2
ask get statefulsets,services,ingresses,networkpolicies,secrets,configmaps --namespace botscreen --output json
