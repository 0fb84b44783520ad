description: >
  Debian's Open MPI over UCX on two nodes. mpirun starts its daemon on n1 through `agent`, which
  stands in for ssh. PROGRAM is the MPI program.
programs:
  - name: mpirun
    start: 10ms
    env: {UCX_TLS: "rc_verbs,ud_verbs,self"}
    run: [mpirun.openmpi, --allow-run-as-root, --host, "n0,n1", --bind-to, none, -x, UCX_TLS,
          --mca, plm_rsh_agent, ./agent, --mca, pml, ucx, --mca, pml_ucx_tls, any,
          --mca, pml_ucx_devices, any, --mca, btl, self, "${PROGRAM}"]
  - name: remote-shell
    node: n1
    service: true
    run: [sh, -c, 'mkfifo $WEFT_TMP/commands; while :; do sh $WEFT_TMP/commands; done']
