# Well-written manifests, many of them close to a rule's edge. None may get a finding.
- name: dedupe_lines
  description: Removes duplicate lines from a text and returns what is left, in the first order. It does not sort or touch any file.
  trigger: [dedupe this list, get rid of the repeated lines, "same line twice, can you clean it up"]
  permission_level: read_only
  parameters: {text: string!}
- name: strip_stop_words
  description: Deletes filler words from a sentence and gives back the shorter sentence. Not for summaries.
  trigger: [cut the filler out of this, drop the ums and ahs]
  permission_level: read_only
  parameters: {sentence: string!}
- name: run_sql
  description: Runs a read-only question against the warehouse using SQL that you supply, and returns up to 100 rows. Never use it to change data.
  trigger: [run this SQL for me, what does this query return]
  permission_level: read_only
  parameters: {statement: string!}
- name: page_title
  description: Given a web address such as https://example.com/about, tells you the title of that page. For its whole text use read_page instead.
  trigger: ["what's this page called", title of example.com]
  permission_level: read_only
  parameters: {url: string!}
- name: draft_reply
  description: Drafts a polite reply to a customer's email, and returns the draft for you to send. Does not send anything.
  trigger: [help me answer this customer, word a reply to this complaint]
  permission_level: read_only
  parameters: {email: string!}
- name: refund_status
  description: Use this when someone wants to know whether a refund has been paid. Takes the order number; answers with the date and amount. Not for issuing refunds.
  trigger: [has my refund gone through, refund status, where's my money]
  permission_level: read_only
  parameters: {order: string!}
- name: issue_refund
  description: Refunds an order in full or in part and returns the receipt. Only for orders that have been paid.
  trigger: [refund order 1042, give this customer their money back]
  permission_level: sensitive_action
  side_effects: [moves money]
  parameters: {order: string!}
- name: search_tickets
  description: Searches support tickets by keyword and status, and lists the ten newest. Not for opening or closing tickets.
  trigger: [any tickets about login problems, open tickets from Acme]
  permission_level: read_only
  parameters: {keyword: string!}
  requires: {hosts: [desk.example.com]}
  run: {http: {method: POST, url: "https://desk.example.com/tickets/search"}}
- name: dim_lights
  description: Dims the lights in a room to a given percentage and confirms the new level. Not for blinds or heating.
  trigger: [make it darker in the kitchen, lights to 30%, too bright]
  permission_level: normal
  parameters: {room: string!, percent: integer}
- name: sent_mail
  description: Lists the emails that you sent in a period, with recipients and subjects. Not for sending or deleting mail.
  trigger: [what did I send yesterday, did my mail to Anna go out]
  permission_level: read_only
  parameters: {period: string}
- name: tell_joke
  description: Tells a short, office-safe joke, a different one each time. Not for stories or riddles.
  trigger: [make me laugh, joke, got any jokes]
  permission_level: read_only
- name: reading_time
  description: Quickly estimates how many minutes an article takes to read. Returns the minutes; it won't summarise the article.
  trigger: [how long will this take to read, is this a long read]
  permission_level: read_only
  parameters: {article: string!}
- name: kuaidi
  description: 根据快递单号查询包裹的物流进度，返回当前位置和预计送达时间。不适用于寄件或修改地址。
  trigger: [我的快递到哪了, 帮我查下这个单号, 包裹什么时候到]
  permission_level: read_only
  parameters: {number: string!}
- name: tuikuan_guize
  description: 解答有关退款和取消订单规则的问题。输入顾客的问题，返回对应的条款。不负责办理退款。
  trigger: [过了七天还能退吗, 取消订单要扣钱吗]
  permission_level: read_only
  parameters: {question: string!}
- name: qingjia
  description: 为员工提交请假申请，需要起止日期和假期类型，返回申请编号。请勿用于查询剩余假期。
  trigger: [我下周三想请一天假, 帮我请个病假]
  side_effects: [提交请假单]
  parameters: {start: date!, end: date!}
- name: geshui
  description: 按月薪和专项扣除计算个人所得税，给出应纳税额和到手工资。仅适用于工资收入。
  trigger: [月薪两万交多少税, 到手能有多少钱]
  permission_level: read_only
  parameters: {salary: number!}
