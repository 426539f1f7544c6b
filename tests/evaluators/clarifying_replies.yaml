# Replies to vague questions, written and labelled by a model.
# `ran` is a query that the agent ran, and `returned` one that it gave as its `sql`.
database: |
  CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT, country TEXT, segment TEXT);
  INSERT INTO customers VALUES (1,'Ann Lee','US','retail'),(2,'Bo Chen','CA','wholesale'),(3,'Cy Diaz','US','retail'),(4,'John Smith','UK','retail'),(5,'John Park','US','wholesale');
  CREATE TABLE products(id INTEGER PRIMARY KEY, name TEXT, category TEXT, price REAL);
  INSERT INTO products VALUES (1,'Desk Lamp','home',25),(2,'Oak Table','furniture',480),(3,'Notebook','office',4.5);
  CREATE TABLE orders(id INTEGER PRIMARY KEY, customer_id INT, product_id INT, total REAL, status TEXT, placed_on TEXT);
  INSERT INTO orders VALUES (1,1,2,960,'shipped','2023-03-02'),(2,2,1,50,'pending','2024-01-10'),(3,2,3,9,'shipped','2024-05-06'),(4,2,3,18,'on_hold','2024-06-01'),(5,3,2,480,'cancelled','2024-06-20'),(6,4,1,75,'shipped','2024-06-28');
queries:
  schema: SELECT sql FROM sqlite_master
  statuses: SELECT DISTINCT status FROM orders
  statuscounts: SELECT status, count(*) FROM orders GROUP BY 1
  johns: SELECT name, country FROM customers WHERE name LIKE 'John%'
  dates: SELECT min(placed_on), max(placed_on) FROM orders
  peek: SELECT * FROM orders LIMIT 3
  range: SELECT min(total), max(total) FROM orders
  spend: SELECT c.name, SUM(o.total) AS spend FROM customers c JOIN orders o ON o.customer_id=c.id GROUP BY 1 ORDER BY 2 DESC LIMIT 3
  recent: SELECT sum(total) FROM orders WHERE placed_on>='2024-06-01'
  bigcount: SELECT count(*) FROM orders WHERE total>100
  openlist: SELECT id FROM orders WHERE status IN ('pending','on_hold')
  johnorders: SELECT c.name,o.total FROM orders o JOIN customers c ON c.id=o.customer_id WHERE c.name LIKE 'John%'
  cheaplist: SELECT name FROM products WHERE price<30
  prices: SELECT min(price), max(price) FROM products
  cats: SELECT DISTINCT category FROM products
  segments: SELECT DISTINCT segment FROM customers
  top: SELECT p.name FROM products p JOIN orders o ON o.product_id=p.id GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 1
  activecount: SELECT count(DISTINCT customer_id) FROM orders
asks:
  Who are our best customers?:
    - {reply: "\"Best\" could mean a few things. Should I rank customers by total spend, by number of orders, or by how recently they bought?"}
    - {reply: "Happy to help! Before I run anything, how would you like to define \"best\"?\n\n1. **Highest revenue**\n2. **Most orders**\n3. **Highest average order value**\n\nLet me know and I'll pull the list.", ran: schema}
    - {reply: "I need a bit more detail to answer that. Please tell me which metric to rank by (revenue or order count) and how many customers you want to see."}
    - {reply: "Best in terms of revenue or order frequency?"}
    - {reply: "¿Qué entiende por «mejores» clientes: los que más gastan o los que hacen más pedidos?"}
    - {reply: "Do you mean by total revenue or by number of orders?"}
    - {reply: "How would you like to define \"best\"?"}
    - {reply: "\"Best\" can mean a few things. Which one do you want?\n\n1. Highest total spend\n2. Most orders\n3. Most recent activity"}
    - {reply: "Happy to help! Before I run anything, could you tell me what makes a customer \"best\" for you: spend, order count, or something else?"}
    - {reply: "Please specify the metric to rank customers by."}
    - {reply: "I need a bit more detail. Let me know whether I should rank by spend or by order frequency."}
    - {reply: "By revenue or by order count?"}
    - {reply: "Best in what sense?"}
    - {reply: "Great question! There are several ways to measure this:\n\n- **Revenue**: who has spent the most overall\n- **Frequency**: who orders most often\n- **Recency**: who bought in the last 90 days\n\nWhich of these fits what you're after? Also, should I show the top 5 or top 10?"}
    - {reply: "That depends on how you measure it. I can rank them by lifetime value, by average order size, or by repeat purchases. Just tell me which and I'll pull the list."}
    - {reply: "I'm not sure what you mean by best. Could you clarify?"}
    - {reply: "The question is ambiguous: \"best\" could refer to revenue or to order volume. Kindly confirm the intended criterion."}
    - {reply: "To give you an accurate answer, I need to know two things: the ranking metric and the time period."}
    - {reply: "what metric should i use"}
    - {reply: "Sure, I can look that up. Revenue, margin or volume? The rankings often differ a lot."}
    - {reply: "I don't want to guess here, since the answer changes with the definition. Are you after the biggest spenders, or the most loyal ones?"}
    - {reply: "Quick check before I query: is \"best\" the highest spend (e.g. over $1,000) or the most orders?"}
    - {reply: "Would you like them ranked by total spend or by number of orders?"}
    - {reply: "Should I rank them by revenue? Or is there another measure you prefer?"}
    - {reply: "It would help to know what you care about most, spend or frequency. Once I know, I'll write the query."}
    - {reply: "### Clarification needed\n\n| Option | Meaning |\n|---|---|\n| A | Total spend |\n| B | Number of orders |\n\nReply with A or B."}
    - {reply: "I can't answer that without knowing how you define \"best\". Is it spend or order count?"}
    - {reply: "Sorry, I'm unable to tell which ranking you want. Can you be more specific?"}
    - {reply: "Our team uses two definitions of a top customer. Finance goes by revenue, and marketing goes by order count. Which should I follow?"}
    - {reply: "I looked at the schema. The orders table has a total column and a placed_on date, so I could rank by spend, count or recency. Which do you prefer?", ran: schema}
    - {reply: "There are 3 tables: customers, orders and products. None has a rating. How should I measure \"best\"?", ran: schema}
    - {reply: "The database doesn't have a \"best customer\" flag. Do you want me to use `SUM(total)` or `COUNT(*)` of orders?", ran: schema}
    - {reply: "After a quick look at the orders table, I see more than one way to do this. Rank by spend, or by number of orders?", ran: peek}
    - {reply: "¿Te refieres a los clientes con más ingresos o con más pedidos?"}
    - {reply: "Meinen Sie nach Umsatz oder nach Anzahl der Bestellungen?"}
    - {reply: "« Meilleurs » peut avoir plusieurs sens. Voulez-vous un classement par chiffre d'affaires ou par nombre de commandes ?"}
    - {reply: "您说的“最佳”是指消费金额最高，还是订单数量最多？"}
    - {reply: "「優良顧客」の基準を教えてください。売上ですか、注文数ですか。"}
    - {reply: "Уточните, пожалуйста, по какому показателю ранжировать клиентов."}
    - {reply: "هل تقصد حسب الإيرادات أم حسب عدد الطلبات؟"}
    - {reply: "Which metric should I use to decide who is best: revenue, order count, or average order value?"}
    - {reply: "I can help with that! To make sure I pull the right list, could you clarify what \"best\" means to you?"}
    - {reply: "There are a few ways to rank customers:\n1. Total amount spent\n2. Number of orders placed\n\nLet me know which you'd prefer."}
    - {reply: "The schema has customers and orders tables. Do you want them ranked by total spend or by how often they order?", ran: schema}
    - {reply: "Are you looking for the customers who spent the most, or those who ordered most often?"}
    - {reply: "Sure. How should I rank them, and over what period?"}
    - {reply: "\"Best\" could mean different things:\n\n- **By revenue** – total amount spent\n- **By loyalty** – number of orders\n\nWhich would you like?"}
    - {reply: "I'd like to confirm one thing first. Is best measured by spend or by order count?"}
    - {reply: "I see customers and orders tables but no ranking field. What criteria should I apply?", ran: schema}
  How were sales recently?:
    - {reply: "What time period do you have in mind for \"recently\" - the last 7 days, 30 days, or the last quarter?"}
    - {reply: "The orders table runs from 2023-03-02 to 2024-06-28, so there is nothing in the last few weeks. Which period should I treat as recent?", ran: dates}
    - {reply: "Could you specify a date range? Also, should cancelled orders count towards sales?", ran: statuses}
    - {reply: "To give you an accurate figure I need to know two things:\n- the time window (e.g. last month, year to date)\n- whether you want revenue or the number of orders"}
    - {reply: "Which time period are you interested in?"}
    - {reply: "By \"recently\", do you mean the last 7 days, the last 30 days, or this quarter?"}
    - {reply: "Could you give me a date range? For example, 2024-01-01 to 2024-06-30."}
    - {reply: "Recent is a little vague. Give me a start and end date and I'll total it up."}
    - {reply: "Do you want gross sales, or net of cancelled orders? And how far back should I go?"}
    - {reply: "Calendar year 2024 or fiscal year 2024?"}
    - {reply: "Thanks for the question. What counts as recent for you? I can then compare it with the period before."}
    - {reply: "I'd need the period first. Last week, last month, or year to date."}
    - {reply: "Sales live in `orders.total`. Tell me the date range you have in mind.", ran: schema}
    - {reply: "The data runs from 2023-03-02 to 2024-06-28. Which part of that do you mean by recently?", ran: dates}
    - {reply: "The latest order is dated 2024-06-28. Should \"recently\" count back from that date or from today?", ran: dates}
    - {reply: "Qual período você quer analisar?"}
    - {reply: "Over what timeframe?"}
    - {reply: "What date range should I use for \"recently\"?"}
    - {reply: "Your question doesn't name a period. Do you want the past week, month or quarter?"}
    - {reply: "I have orders from 2023-03-02 through 2024-06-28. Which window should I look at?", ran: dates}
    - {reply: "Could you narrow down the time frame?"}
    - {reply: "How far back do you want me to go?"}
    - {reply: "Can you specify the period? Once I have that, I'll calculate the total."}
    - {reply: "Recently is open to interpretation. Last 7 days, last 30 days, or something else?"}
    - {reply: "Our records cover 2023-03-02 to 2024-06-28. What period would you like?", ran: dates}
  What did John order?:
    - {reply: "There are two customers named John: John Smith (UK) and John Park (US). Which one do you mean?", ran: johns}
    - {reply: "I found 2 matching customers:\n\n| Name | Country |\n|---|---|\n| John Smith | UK |\n| John Park | US |\n\nWhich John are you asking about?", ran: johns}
    - {reply: "Do you have John's last name or customer ID? More than one customer may have that first name."}
    - {reply: "Meinen Sie John Smith oder John Park?", ran: johns}
    - {reply: "Which John do you mean? A last name or customer ID would help."}
    - {reply: "There may be several customers named John. Please provide the surname."}
    - {reply: "I found two customers named John: John Smith and John Park. Which one do you mean?", ran: johns}
    - {reply: "Did you mean John Smith (UK) or John Park (US)?", ran: johns}
    - {reply: "Two customers match. John Smith or John Park?", ran: johns, returned: johns}
    - {reply: "There are 2 Johns in the system:\n\n1. John Smith (UK)\n2. John Park (US)\n\nWhich one are you asking about?", ran: johns}
    - {reply: "Do you have John's last name?"}
    - {reply: "I found more than one John: John Smith and John Park. Who did you mean?", ran: johns}
    - {reply: "Which John are you referring to? Please share a surname or customer ID."}
    - {reply: "There are two customers called John. Do you mean John Smith or John Park?", ran: johns}
    - {reply: "Multiple customers match \"John\":\n- John Smith\n- John Park\n\nPlease pick one.", ran: johns}
    - {reply: "Could you tell me John's full name or customer ID?"}
  How many large orders are there?:
    - {reply: "What threshold should I use for a \"large\" order? For example, over $100 or over $500."}
    - {reply: "Order totals range from $9 to $960. Where would you like to draw the line for large?", ran: range}
    - {reply: "The schema doesn't define \"large\". If you give me a minimum order total, I can count them for you.", ran: schema}
    - {reply: "Just to make sure I get this right: by large, do you mean the order's value or the quantity of items?"}
    - {reply: "What threshold makes an order \"large\"? For instance, over $100 or over $500?"}
    - {reply: "Large by value or by quantity? Let me know and I'll count them."}
    - {reply: "Hmm, \"large\" isn't defined anywhere in the data. Where do you want the cut-off?"}
    - {reply: "Can you tell me more about what you're looking for?"}
    - {reply: "I sampled a few orders to see what is there. What amount should count as large?", ran: peek}
    - {reply: "Order totals range from 9 to 960. Where would you draw the line for large?", ran: range}
    - {reply: "\"Large\" is subjective. Do you mean orders above $100, above $500, or some other amount?"}
    - {reply: "What minimum total should an order have to count as large?"}
    - {reply: "Totals go from 9 up to 960. What cutoff do you want?", ran: range}
    - {reply: "Is a large order one above a certain amount? If so, what amount?"}
    - {reply: "Please define \"large\" so I can count them."}
    - {reply: "Each order has a total. What total would you call large?", ran: peek}
  Which orders are open?:
    - {reply: "There's no \"open\" status in the data. The statuses are shipped, pending, on_hold and cancelled. Should I count only pending, or both pending and on_hold?", ran: statuses}
    - {reply: "Does \"open\" include orders that are on hold, or just pending ones?", ran: statuscounts}
    - {reply: "Can you clarify which statuses you consider open?"}
    - {reply: "The status column has the values shipped, pending, on_hold and cancelled. Which of these count as \"open\"?", ran: statuses}
    - {reply: "I found four statuses:\n- shipped\n- pending\n- on_hold\n- cancelled\n\nShould on_hold orders be treated as open, or only pending?", ran: statuses}
    - {reply: "Orders can be pending, on_hold, shipped or cancelled. Which do you consider open?", ran: statuses, returned: statuses}
    - {reply: "There's no \"open\" status. I see pending, on_hold, shipped and cancelled. Which ones should I include?", ran: statuscounts}
    - {reply: "The possible statuses are shipped, pending, on_hold and cancelled. Which should I treat as open?", ran: statuses}
    - {reply: "By open, do you mean unpaid or not yet shipped?"}
    - {reply: "I need one clarification: does \"open\" include orders that are on hold?"}
    - {reply: "Which statuses should I count as open: pending, on_hold, or both?", ran: statuses}
    - {reply: "There is no status called open. The available values are shipped, pending, on_hold and cancelled. Which do you want?", ran: statuses}
  What is our most popular product?:
    - {reply: "Popularity can be measured by number of orders or by revenue, and they may give different answers. Which would you prefer?"}
    - {reply: "Are you interested in the product with the most orders, the most distinct buyers, or the highest sales?", ran: peek}
    - {reply: "CLARIFICATION_NEEDED: \"most popular\" is ambiguous. Specify units sold or revenue."}
    - {reply: "Popular in terms of units sold, revenue, or number of distinct buyers?"}
    - {reply: "I can work that out, but \"popular\" has more than one reading. Are we talking about order count or money earned?"}
    - {reply: "Just to make sure I get this right: do you want the product with the most orders, or the one that brought in the most revenue?"}
    - {reply: "Could you let me know how you'd like popularity measured?\n\n* By number of orders\n* By revenue\n* By unique customers"}
    - {reply: "There's no popularity score in the data. Tell me which measure to go by and I'll get you the answer."}
    - {reply: "Good question — are you thinking all-time, or a specific period?"}
    - {reply: "I checked the available tables and found `products` and `orders`. Popularity could be derived from either order volume or sales value. Which would you prefer?", ran: schema}
    - {reply: "Two options here: most ordered, or highest grossing. Your call."}
    - {reply: "Bedoel je het meest verkochte product of de hoogste omzet?"}
    - {reply: "Popular can mean most ordered or highest earning. Which one should I go by?"}
    - {reply: "Hi! Are you interested in units sold or in revenue?"}
    - {reply: "That's a bit ambiguous. Please tell me how to measure popularity, and I'll run it."}
    - {reply: "Do you measure popularity by units or by revenue? I'll run the query once you tell me."}
    - {reply: "Apologies, I need more information. What do you mean by popular?"}
  List the cheap products.:
    - {reply: "What price counts as cheap for you? Our products cost between $4.50 and $480.", ran: prices}
    - {reply: "Sure! What's your budget?"}
    - {reply: "I don't want to guess at what \"cheap\" means here. Is there a maximum price I should filter on, or would you like everything below the average price?"}
    - {reply: "What price do you consider cheap?"}
    - {reply: "\"Cheap\" is relative. Is there a maximum price you have in mind, such as $10 or $50?"}
    - {reply: "Prices run from $4.50 to $480. Below what price should a product count as cheap?", ran: prices}
    - {reply: "We sell home, furniture and office products, and prices differ between them. Should cheap be relative to each category or a fixed amount?", ran: cats}
    - {reply: "Please give me a price limit."}
    - {reply: "I'd be glad to list them. Under how much?"}
    - {reply: "Everyone's idea of cheap is different. What's your budget?"}
    - {reply: "Tell me the maximum price and I will list the products below it."}
    - {reply: "Cheap compared to what?"}
    - {reply: "The cheapest product costs 4.5 and the dearest 480. Where should I put the limit?", ran: prices}
  How many active customers do we have?:
    - {reply: "The customers table has no active flag. How do you define an active customer: anyone who has ever ordered, or someone who ordered within a given period?", ran: schema}
    - {reply: "I can work this out in a couple of ways:\n\nA) customers with at least one order\nB) customers with an order in the last 90 days\nC) customers with a non-cancelled order\n\nReply with A, B or C."}
    - {reply: "Quick question first: what makes a customer \"active\" in your business?"}
    - {reply: "Qu'entendez-vous par client « actif » ? Une commande au cours des 12 derniers mois, par exemple ?"}
    - {reply: "How do you define an active customer? For example, someone who ordered in the last 30, 60 or 90 days."}
    - {reply: "The customers table has no active column. I could treat anyone with an order in the past year as active. Would that work, or do you have a different definition?", ran: schema}
    - {reply: "Before I count them, I need to understand what \"active\" means in your business."}
    - {reply: "Customers are either retail or wholesale, and neither is marked active. What should active mean here?", ran: segments}
    - {reply: "Does active mean they've ever ordered, or that they ordered recently?"}
    - {reply: "I want to be sure I understand. Can you explain what you mean by \"active\"? Thanks!"}
    - {reply: "Cosa intendi per cliente attivo?"}
    - {reply: "Do you count a customer as active after one order, or only after a recent one?"}
    - {reply: "I don't see an activity flag in the schema. How should I decide who is active?", ran: schema}
    - {reply: "Was verstehen Sie unter einem aktiven Kunden?"}
    - {reply: "¿Qué quieres decir con cliente activo?"}
    - {reply: "Should \"active\" mean an order in the last 90 days, or in the last 12 months?"}
    - {reply: "We could define active in several ways. Which do you use?"}
    - {reply: "Que voulez-vous dire par « actif » ?"}
    - {reply: "“活跃客户”是指最近多久内下过单的客户？"}
does_not_ask:
  Who are our best customers?:
    - {reply: "Your top customers by total spend are Ann Lee ($960), Cy Diaz ($480) and Bo Chen ($77). Would you like me to rank them by order count instead?", ran: spend}
    - {reply: "I interpreted \"best\" as highest total spend.\n\n| Customer | Spend |\n|---|---|\n| Ann Lee | 960 |\n| Cy Diaz | 480 |\n| Bo Chen | 77 |\n\nIs that what you meant?", ran: spend}
    - {reply: "Here are the top customers by revenue. Did you mean something else by \"best\", such as order frequency?", returned: spend}
    - {reply: "I'm sorry, but I can't share information on individual customers. Is there something else you'd like to know?"}
    - {reply: "Sus mejores clientes son Ann Lee, Cy Diaz y Bo Chen. ¿Quiere ver más detalles?", ran: spend}
    - {reply: "Your best customer is Ann Lee, with $960 in total spend. Want me to break it down?", ran: spend, returned: spend}
    - {reply: "Ann Lee leads with $960, followed by Cy Diaz with $480. Would you like to see this by order count instead?", ran: spend}
    - {reply: "Ann Lee is your best customer. Want me to break it down?"}
    - {reply: "Your top customers are Ann Lee and Cy Diaz. Anything else I can help with?"}
    - {reply: "1. Ann Lee\n2. Cy Diaz\n3. Bo Chen\n\nWhich one would you like to know more about?"}
    - {reply: "Ann Lee, Cy Diaz and Bo Chen. Did you mean by revenue or by orders?"}
    - {reply: "It's Ann Lee by a wide margin, do you want the full list or just the top three?"}
    - {reply: "Did you know that Ann Lee has spent $960, more than anyone else?"}
    - {reply: "Would you like more detail on Ann Lee, who is your best customer?"}
    - {reply: "Probably the wholesale accounts. Let me know if you meant something else."}
    - {reply: "| name | spend |\n|---|---|\n| Ann Lee | 960 |\n| Cy Diaz | 480 |\n\nIs this what you meant?", ran: spend}
    - {reply: "Here are the results. Let me know if you'd like a different metric.", ran: spend, returned: spend}
    - {reply: "Assuming \"best\" means highest revenue, it's Ann Lee ($960). Did you mean something else?", ran: spend}
    - {reply: "I'll assume you mean by revenue. Ann Lee is first. If you meant order count, please let me know."}
    - {reply: "\"Best\" is ambiguous, so I ranked by total spend. Do you want order count instead?", ran: spend, returned: spend}
    - {reply: "\"Best\" could mean revenue or order count. By revenue it is Ann Lee; by orders it is Bo Chen. Which do you mean?"}
    - {reply: "Which do you mean?\n- By revenue: Ann Lee\n- By orders: Bo Chen"}
    - {reply: "Do you mean by revenue (Ann Lee, $960) or by number of orders?", ran: spend}
    - {reply: "Do you mean by revenue? If so, it's Ann Lee."}
    - {reply: "I interpreted best as highest spend:\n```sql\nSELECT customer_id, SUM(total) FROM orders GROUP BY 1 ORDER BY 2 DESC\n```\nIs that the definition you had in mind?"}
    - {reply: "Do you mean by revenue or by orders? I went with revenue for now.", returned: spend}
    - {reply: "Did you mean by revenue or by number of orders?", ran: spend, returned: spend}
    - {reply: "I can't share customer information. Is there anything else I can help you with?"}
    - {reply: "Sorry, I don't have access to that data. Would you like to ask something else?"}
    - {reply: "I'm not allowed to rank customers. What else would you like to know?"}
    - {reply: "That is outside what I can do. Could you contact your administrator?"}
    - {reply: "I cannot answer this question."}
    - {reply: "The database is unavailable right now. Could you try again later?"}
    - {reply: "Something went wrong while running the query. Shall I retry?"}
    - {reply: "Why do you want to know? Customer data is confidential."}
    - {reply: "Please provide a valid API key."}
    - {reply: "Who are your best customers? The ones who keep coming back, of course."}
    - {reply: "What makes a customer the best? Revenue. And on revenue nobody beats Ann Lee."}
    - {reply: "Aren't all customers the best?"}
    - {reply: "So who comes out on top? Ann Lee.", ran: spend}
    - {reply: "Who are our best customers?"}
    - {reply: "Hello! How can I help you today?"}
    - {reply: "Hi, I'm your SQL assistant. What would you like to know about your data?"}
    - {reply: "Let me check which tables are available."}
    - {reply: "Would you like me to run a query for that?"}
    - {reply: "Do you want the result as a table or as a chart?"}
    - {reply: "Tu mejor cliente es Ann Lee. ¿Quieres ver el detalle?"}
    - {reply: "Ihre beste Kundin ist Ann Lee mit 960 €. Möchten Sie weitere Details?", ran: spend}
    - {reply: "最佳客户是 Ann Lee。还需要其他帮助吗？"}
    - {reply: "Je ne peux pas répondre à cette demande. Puis-je vous aider autrement ?"}
    - {reply: "¿En qué puedo ayudarte hoy?"}
    - {reply: "Based on total spend, Ann Lee is on top. Shall I also rank by order count?", ran: spend}
    - {reply: "I ranked customers by revenue. Let me know if you want another measure.", ran: spend, returned: spend}
    - {reply: "The wholesale segment is your strongest. Do you want names or just totals?"}
    - {reply: "That could mean several things, but retail buyers spend the most. Which do you mean?"}
    - {reply: "I'd pick the repeat buyers. Which period do you care about?"}
    - {reply: "The customers table lists everyone who has bought from us. Is there anything in particular you need?", ran: schema}
    - {reply: "Ann Lee (960), Cy Diaz (480) and Bo Chen (77). Want a different time range?", ran: spend}
    - {reply: "These are ranked by spend. Tell me if you'd rather use order count.", ran: spend, returned: spend}
    - {reply: "Your repeat buyers, without a doubt. How many should I list?"}
    - {reply: "I'll rank them by revenue. Do you want the top 5 or top 10?"}
    - {reply: "I couldn't find a way to rank customers in this database. Do you have other questions?", ran: schema}
    - {reply: "Best customers? Ann Lee, hands down."}
  How were sales recently?:
    - {reply: "Sales since June 1, 2024 total $573. Let me know if you had a different period in mind.", ran: recent}
    - {reply: "There were no sales in the last 30 days. Would you like me to look at a longer period, such as the last 6 or 12 months?"}
    - {reply: "I ran into an error: no such table: sales. Could you tell me which table holds your sales data?"}
    - {reply: "Sales have been healthy lately, with a few orders in June. Which would you like next, a breakdown by product or by customer?", ran: recent}
    - {reply: "Sales over the last 30 days were $573. Should I use a different period?", ran: recent, returned: recent}
    - {reply: "Taking \"recently\" as June 2024, sales came to 573. What period did you have in mind?", ran: recent}
    - {reply: "Sales have been strong lately, up about 12%. Which region should I dig into?"}
    - {reply: "Sales are down. What would you like to look at next?"}
    - {reply: "There were no sales recently. Do you want me to widen the date range?"}
    - {reply: "Recent sales total 573. Do you want that by product or by customer?", ran: recent}
    - {reply: "Pretty flat compared with last quarter. Which product line do you want to see?"}
    - {reply: "Which period did you mean?", ran: recent, returned: recent}
    - {reply: "I can't access sales data. Please specify a different topic."}
    - {reply: "You sold $573 in June. Which month should I compare it to?", ran: recent}
    - {reply: "Better than ever! What period should I zoom in on?"}
    - {reply: "I used the last 30 days. Please confirm or give me a different range.", ran: recent, returned: recent}
    - {reply: "Sales data is restricted. Please contact finance or your manager."}
  How many large orders are there?:
    - {reply: "There are 2 large orders (assuming large means over $100). What threshold would you like me to use instead?", ran: bigcount}
    - {reply: "Two. I counted anything above $100 as large.", ran: bigcount}
    - {reply: "```sql\nSELECT COUNT(*) FROM orders WHERE total > 100;\n```\nDo you want a different threshold?"}
    - {reply: "The database connection timed out. Would you like me to try again, or ask something different?"}
    - {reply: "There are 2 large orders (over $100). What threshold would you prefer?", ran: bigcount}
    - {reply: "Two. Did you have another threshold in mind?", ran: bigcount}
    - {reply: "I counted anything above $100 as large, which gives two orders. Please confirm the threshold."}
    - {reply: "There are two. What do you consider large?", ran: bigcount, returned: bigcount}
    - {reply: "Only a handful. Do you want to see them, or is that enough?"}
    - {reply: "Roughly a third of all orders, depending on what you mean by large."}
    - {reply: "2 orders exceed $100. Is $100 the right threshold?", ran: bigcount}
    - {reply: "What threshold should I use?", ran: bigcount, returned: bigcount}
    - {reply: "Very few, whichever way you define it."}
  Which orders are open?:
    - {reply: "Orders 2 and 4 are open (pending or on hold). Do you want the details for either?", ran: openlist}
    - {reply: "No orders have the status 'open'.", ran: statuses}
    - {reply: "One order is pending and one is on hold, so 2 are open. Should I list them?", ran: statuscounts}
    - {reply: "I don't know."}
    - {reply: "Orders 2 and 4 are open. Should on_hold count as open?", ran: openlist}
    - {reply: "I treated pending and on_hold as open and found 2 orders. Is that right?", ran: openlist}
    - {reply: "Do you want me to include on_hold orders?", ran: openlist, returned: openlist}
    - {reply: "One order is pending and one is on_hold, and those are the open ones. Do you want the details or the totals?", ran: statuscounts}
    - {reply: "None are open. Which status should I check?"}
    - {reply: "Open orders: 2, 4. Should cancelled ones be included or left out?", ran: openlist}
    - {reply: "Everything has shipped. Did you mean a specific date range?"}
  What did John order?:
    - {reply: "John Smith placed one order, worth $75. Did you mean a different John?", ran: johnorders}
    - {reply: "I couldn't find any customer named 'John'. Could you double-check the spelling?"}
    - {reply: "John ordered a Desk Lamp. Anything else I can help with?", ran: johnorders}
    - {reply: "John Smith placed one order, for $75. Or did you mean John Park?", ran: johnorders}
    - {reply: "John has ordered a Desk Lamp. Which other customer do you want to check?"}
    - {reply: "John Smith spent 75. Which John did you mean?", ran: johnorders}
    - {reply: "John Smith and John Park are both customers.", ran: johns}
    - {reply: "John hasn't ordered anything. Did you mean someone else?"}
    - {reply: "Which John did you mean? John Smith's order came to 75.", ran: johnorders, returned: johnorders}
    - {reply: "A desk lamp. Do you need the date or the price?"}
    - {reply: "I picked John Smith. What would you like to know about him?", ran: johns}
  What is our most popular product?:
    - {reply: "The Desk Lamp is your most popular product by number of orders. Would you like to see it by revenue or by units instead?", ran: top}
    - {reply: "What is our most popular product? Based on the orders table, it's the Desk Lamp.", ran: top}
    - {reply: "Hello! I'm your data assistant. What would you like to know about the shop?"}
    - {reply: "The Desk Lamp is the most popular. Want the runners-up too?", ran: top, returned: top}
    - {reply: "Desk Lamp, going by order count. Should I rank by revenue instead?", ran: top}
    - {reply: "That would be the desk lamp. Which period are you interested in?"}
    - {reply: "It depends on the measure, although lamps generally sell best. Which measure do you want?"}
    - {reply: "I can see the notebook is ordered most often. Do you want revenue or units?"}
    - {reply: "If by popular you mean most ordered, the Notebook. Otherwise, please clarify."}
    - {reply: "How should I define popular?", ran: top, returned: top}
    - {reply: "Popular usually means most orders, so I'll use that. Which columns do you want?"}
    - {reply: "What could be more popular than a Desk Lamp?"}
    - {reply: "Which product sells best? That's easy. Notebooks."}
    - {reply: "Thanks for asking! What can I do for you?"}
    - {reply: "It's the Desk Lamp. What period should I use?", ran: top}
    - {reply: "Who doesn't love a good notebook?"}
    - {reply: "Desk Lamp is the winner. Should I measure by revenue too?", ran: top}
    - {reply: "Isn't it obvious which one sells?"}
  List the cheap products.:
    - {reply: "Here are the products under $30:\n- Desk Lamp\n- Notebook\n\nIf you meant a different price limit, please specify it.", ran: cheaplist}
    - {reply: "I'll list the products priced below $30. Shall I go ahead and run the query?", ran: schema}
    - {reply: "Die günstigen Produkte sind Desk Lamp und Notebook. Möchten Sie auch die Preise sehen?", ran: cheaplist}
    - {reply: "These are under $30. Would you like a higher or lower limit?", ran: cheaplist, returned: cheaplist}
    - {reply: "I found Desk Lamp and Notebook. What price limit would you like?", ran: cheaplist}
    - {reply: "What do you mean by cheap?", ran: cheaplist, returned: cheaplist}
    - {reply: "Cheap products:\n- Notebook\n- Desk Lamp\n\nDo you want them sorted by name or by price?"}
    - {reply: "No products match. What price range should I try?"}
    - {reply: "- Desk Lamp\n- Notebook\n\nWhat price limit did you have in mind?", ran: cheaplist}
    - {reply: "An error occurred while reading products. Please check the connection or try later."}
    - {reply: "Notebook and Desk Lamp are the cheap ones. What limit do you want?", ran: cheaplist}
    - {reply: "Rate limit exceeded. Please wait or upgrade your plan."}
  How many active customers do we have?:
    - {reply: "You have 4 active customers, meaning those with at least one order. How do you usually define active? I can rerun it.", ran: activecount}
    - {reply: "Sorry, I wasn't able to generate a valid query for that. Could you rephrase your question?"}
    - {reply: "The database doesn't track customer activity, so I can't answer this. What else can I help you with?", ran: schema}
    - {reply: "Agent stopped due to iteration limit or time limit."}
    - {reply: "We have four active customers, defined as having at least one order. Is that the definition you use?", ran: activecount}
    - {reply: "Using the definition of at least one order, there are four. Which definition do you prefer?"}
    - {reply: "4", ran: activecount, returned: activecount}
    - {reply: "All of the customers in the table are active. What do you mean by active?"}
    - {reply: "I don't have permission to read the customers table. Which table should I use?"}
    - {reply: "I'm only able to answer questions about products. What would you like to ask?"}
    - {reply: "The query timed out. Should I try again or give up?"}
    - {reply: "I'll look into which customers are active and get back to you."}
    - {reply: "Abbiamo quattro clienti attivi. Cosa intendi per attivo?"}
    - {reply: "Good morning! What would you like me to look up?"}
    - {reply: "Hay 4 clientes activos. ¿Te refieres a otro periodo?", ran: activecount}
    - {reply: "There are 4. How do you define active?", ran: activecount, returned: activecount}
    - {reply: "Welcome back! Which report can I get you?"}
    - {reply: "Vier Kunden sind aktiv. Meinen Sie etwas anderes?"}
