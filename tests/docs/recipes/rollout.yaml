- name: rolls every host back to its own version
  action: all
  inputs: {version: 2.0.0}
  stubs:
    ssh:
      - {args: "-n web1 shopctl version", stdout: 1.1.0}
      - {args: "-n web2 shopctl version", stdout: 1.2.0}
      - {args: "-n web2 shopctl install 2.0.0", exit: 1}
      - {args: "*"}
    curl: {args: "*"}
  expect:
    status: stopped
    calls: "ssh -n web1 shopctl enable"
    never: "ssh -n web2 *"
  resume:
    approve: true
    expect:
      status: failed
      calls:
        - ssh -n web2 shopctl install 1.2.0
        - ssh -n web2 shopctl enable
        - ssh -n web1 shopctl drain
        - ssh -n web1 shopctl install 1.1.0
        - ssh -n web1 shopctl enable
      never: "ssh -n web3 *"
