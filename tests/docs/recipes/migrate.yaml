- name: restores the table before it allows writes again
  inputs: {db: shop}
  approve: true
  stubs:
    psql:
      - {args: "-c update *", exit: 1, stderr: deadlock detected}
      - {args: "*"}
    pg_dump: {run: 'touch "${3#--file=}"'}
    pg_restore: {args: "*"}
  expect:
    status: failed
    calls: ["psql -c update *", "pg_restore --clean *", "psql -c grant *"]
    never: "psql * drop column *"
  resume:
    approve: true
    stubs:
      psql: {stdout: "3"}
    expect:
      status: success
      calls: ["psql -c revoke *", "pg_dump *", "psql * drop column *", "psql -c grant *"]
      never: "pg_restore *"

- name: keeps the new table if only the clean-up fails
  inputs: {db: shop}
  approve: true
  stubs:
    psql: {stdout: "3"}
    pg_dump: {args: "*"}
    pg_restore: {args: "*"}
  expect:
    status: failed
    error: Clean up
    never: "pg_restore *"
