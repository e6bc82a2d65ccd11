capture: proxy
trail:
  name: history
  schema: audit
  ddl: validate
check-tables: deferred
trial: true
catalog-check-interval: 250ms
context:
  require-user: true
  require-tags: [ticket, reason]
  publish:
    user: var.logged_user
    name: var.action
    tags: var.tags
tables:
  book:
  sales.order:
    capture: proxy
    include: [total, state]
  "order_*":
    schema: "tenant_*"
    exclude: [last_seen]
    mask: [card_number, "*_secret", "ssn?"]
    key: [a, b]
    operations: [insert, delete]
    skip-unchanged: true
    version-column: revision
    retention: 6mo
    change-table:
      name: order_history
      schema: reports
      columns: [total, "state?"]
      values: new
      metadata: [tx-order, app_user]
      options: TABLESPACE archive
  invoice:
    change-table: false
  order_draft: false
accepted-routes:
  book: [the view cheap]
retention: 2y
