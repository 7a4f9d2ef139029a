# A pretend university, of the size and shape of a small OpenStack: 27 applications (12 of
# them subordinate), 59 relations, and 25 principal units, 19 of them in containers on
# three machines. Its charms are in ./charms, and install nothing. See docs/bundles.md.
variables:
  service: &service
    charm: ch:service
    num_units: 1
    options:
      domain: example.edu
  pooler: &pooler
    charm: ch:pooler
  sentry: &sentry
    charm: ch:sentry

machines:
  0:
  1:
  2:

applications:
  archive: {<<: *service, num_units: 3, to: [0, 1, 2]}
  lab: {<<: *service, num_units: 3, to: [archive]}

  directory: {<<: *service, num_units: 3, to: [lxd:0, lxd:1, lxd:2]}
  timetable: {<<: *service, num_units: 3, to: [lxd:archive]}
  records: {charm: ch:database, num_units: 3, to: [lxd:0, lxd:1, lxd:2]}

  broker: {<<: *service, to: [lxd:0]}
  keys: {<<: *service, to: [lxd:1]}
  admissions: {<<: *service, to: [lxd:2]}
  exams: {<<: *service, to: [lxd:0]}
  housing: {<<: *service, to: [lxd:1]}
  library: {<<: *service, to: [lxd:2]}
  mail: {<<: *service, to: [lxd:0]}
  payroll: {<<: *service, to: [lxd:1]}
  portal: {<<: *service, to: [lxd:2], expose: true}
  wiki: {<<: *service, to: [lxd:0]}

  admissions-pooler: *pooler
  exams-pooler: *pooler
  housing-pooler: *pooler
  library-pooler: *pooler
  mail-pooler: *pooler
  payroll-pooler: *pooler
  portal-pooler: *pooler
  wiki-pooler: *pooler

  antispam: *sentry
  audit: *sentry
  backup: *sentry
  clock: *sentry

relations:
- [admissions-pooler:db, admissions:db]
- [admissions-pooler:pool, records:pool]
- [exams-pooler:db, exams:db]
- [exams-pooler:pool, records:pool]
- [housing-pooler:db, housing:db]
- [housing-pooler:pool, records:pool]
- [library-pooler:db, library:db]
- [library-pooler:pool, records:pool]
- [mail-pooler:db, mail:db]
- [mail-pooler:pool, records:pool]
- [payroll-pooler:db, payroll:db]
- [payroll-pooler:pool, records:pool]
- [portal-pooler:db, portal:db]
- [portal-pooler:pool, records:pool]
- [wiki-pooler:db, wiki:db]
- [wiki-pooler:pool, records:pool]

- [antispam:host, mail:juju-info]
- [antispam:uses, broker:api]
- [audit:host, payroll:juju-info]
- [audit:uses, broker:api]
- [backup:host, archive:juju-info]
- [backup:uses, broker:api]
- [clock:host, lab:juju-info]
- [clock:uses, broker:api]

- [admissions:uses, keys:api]
- [archive:uses, keys:api]
- [broker:uses, keys:api]
- [directory:uses, keys:api]
- [exams:uses, keys:api]
- [housing:uses, keys:api]
- [lab:uses, keys:api]
- [library:uses, keys:api]
- [mail:uses, keys:api]
- [payroll:uses, keys:api]
- [portal:uses, keys:api]
- [timetable:uses, keys:api]
- [wiki:uses, keys:api]

- [admissions:uses, directory:api]
- [exams:uses, directory:api]
- [housing:uses, directory:api]
- [lab:uses, directory:api]
- [library:uses, directory:api]
- [mail:uses, directory:api]
- [payroll:uses, directory:api]
- [portal:uses, directory:api]
- [timetable:uses, directory:api]
- [wiki:uses, directory:api]

- [admissions:uses, broker:api]
- [exams:uses, broker:api]
- [lab:uses, broker:api]
- [mail:uses, broker:api]
- [payroll:uses, broker:api]
- [portal:uses, broker:api]

- [lab:uses, archive:api]
- [library:uses, archive:api]
- [wiki:uses, archive:api]

- [exams:uses, timetable:api]
- [housing:uses, timetable:api]
- [portal:uses, timetable:api]
