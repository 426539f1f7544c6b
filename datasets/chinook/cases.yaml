# yaml-language-server: $schema=../../sql_agent_pipeline/schemas/cases.schema.json
- id: chinook-count-tracks
  database: chinook
  question: How many tracks does the store sell?
  gold_sql: SELECT COUNT(*) FROM Track
  answer: It sells 3503 tracks.
  tags: [easy]

- id: chinook-media-types
  database: chinook
  question: Name the media types.
  gold_sql: SELECT Name FROM MediaType
  answer: >-
    MPEG audio file, Protected AAC audio file, Protected MPEG-4 video file, Purchased AAC audio
    file, AAC audio file.
  tags: [easy]

- id: chinook-brazilian-customers
  database: chinook
  question: Give the first and last names of the customers in Brazil.
  gold_sql:
    - SELECT FirstName, LastName FROM Customer WHERE Country = 'Brazil'
    - SELECT FirstName || ' ' || LastName FROM Customer WHERE Country = 'Brazil'
  answer: Luís Gonçalves, Eduardo Martins, Alexandre Rocha, Roberto Almeida, Fernanda Ramos.
  tags: [easy, accents]

- id: chinook-longest-track
  database: chinook
  question: What is the name of the longest track?
  gold_sql: SELECT Name FROM Track ORDER BY Milliseconds DESC LIMIT 1
  answer: Occupation / Precipice.
  tags: [easy]

- id: chinook-total-revenue
  database: chinook
  question: What do all the invoices add up to?
  gold_sql: SELECT SUM(Total) FROM Invoice
  answer: They add up to 2328.60.
  tags: [easy]

- id: chinook-no-composer
  database: chinook
  question: How many tracks have no composer on record?
  gold_sql: SELECT COUNT(*) FROM Track WHERE Composer IS NULL
  answer: 978 tracks have none.
  tags: [easy, nulls]

- id: chinook-customer-countries
  database: chinook
  question: How many different countries do our customers live in?
  gold_sql: SELECT COUNT(DISTINCT Country) FROM Customer
  answer: They live in 24 countries.
  tags: [easy]

- id: chinook-top-country
  database: chinook
  question: Which country's customers spent the most, and how much?
  gold_sql: |-
    SELECT c.Country, SUM(i.Total) AS spent
    FROM Invoice i
    JOIN Customer c ON c.CustomerId = i.CustomerId
    GROUP BY c.Country
    ORDER BY spent DESC LIMIT 1
  answer: The USA, with 523.06.
  tags: [medium]

- id: chinook-led-zeppelin-albums
  database: chinook
  question: How many albums does Led Zeppelin have?
  gold_sql: |-
    SELECT COUNT(*)
    FROM Album al
    JOIN Artist ar ON ar.ArtistId = al.ArtistId
    WHERE ar.Name = 'Led Zeppelin'
  answer: Led Zeppelin has 14 albums.
  tags: [medium]

- id: chinook-price-of-big-ones
  database: chinook
  question: What does it cost to buy every track of the album "Big Ones"?
  gold_sql: |-
    SELECT SUM(t.UnitPrice)
    FROM Track t
    JOIN Album a ON a.AlbumId = t.AlbumId
    WHERE a.Title = 'Big Ones'
  answer: It costs 14.85.
  tags: [medium]

- id: chinook-largest-genres
  database: chinook
  question: Name the three genres with the most tracks, largest first, with their track counts.
  gold_sql: |-
    SELECT g.Name, COUNT(*) AS tracks
    FROM Track t
    JOIN Genre g ON g.GenreId = t.GenreId
    GROUP BY g.GenreId
    ORDER BY tracks DESC LIMIT 3
  answer: 'Rock: 1297; Latin: 579; Metal: 374.'
  tags: [medium]

- id: chinook-revenue-2011
  database: chinook
  question: How much was invoiced in 2011?
  gold_sql: SELECT SUM(Total) FROM Invoice WHERE strftime('%Y', InvoiceDate) = '2011'
  answer: 469.58 was invoiced.
  tags: [medium, dates]

- id: chinook-grunge-playlist
  database: chinook
  question: How many tracks are on the Grunge playlist?
  gold_sql: |-
    SELECT COUNT(*)
    FROM PlaylistTrack t
    JOIN Playlist p ON p.PlaylistId = t.PlaylistId
    WHERE p.Name = 'Grunge'
  answer: It has 15 tracks.
  tags: [medium]

- id: chinook-reports-to-nancy
  database: chinook
  question: Give the last names of the employees who report to Nancy Edwards.
  gold_sql: |-
    SELECT e.LastName
    FROM Employee e
    JOIN Employee m ON m.EmployeeId = e.ReportsTo
    WHERE m.FirstName = 'Nancy' AND m.LastName = 'Edwards'
  answer: Peacock, Park, Johnson.
  tags: [medium]

- id: chinook-invoices-last-month
  database: chinook
  question: How many invoices were issued last month?
  today: 2013-12-15
  gold_sql: |-
    SELECT COUNT(*)
    FROM Invoice
    WHERE strftime('%Y-%m', InvoiceDate) = strftime('%Y-%m', 'now', 'start of month', '-1 month')
  answer: 7 were issued in November.
  tags: [medium, dates]

- id: chinook-top-agent-2009
  database: chinook
  question: >-
    Which sales agent sold the most in 2009, by invoice total? Give the first and last name.
  gold_sql:
    - |-
      SELECT e.FirstName, e.LastName
      FROM Invoice i
      JOIN Customer c ON c.CustomerId = i.CustomerId
      JOIN Employee e ON e.EmployeeId = c.SupportRepId
      WHERE strftime('%Y', i.InvoiceDate) = '2009'
      GROUP BY e.EmployeeId
      ORDER BY SUM(i.Total) DESC LIMIT 1
    - |-
      SELECT e.FirstName || ' ' || e.LastName
      FROM Invoice i
      JOIN Customer c ON c.CustomerId = i.CustomerId
      JOIN Employee e ON e.EmployeeId = c.SupportRepId
      WHERE strftime('%Y', i.InvoiceDate) = '2009'
      GROUP BY e.EmployeeId
      ORDER BY SUM(i.Total) DESC LIMIT 1
  answer: Steve Johnson.
  tags: [hard, dates]

- id: chinook-top-track-2013
  database: chinook
  question: What is the name of the most bought track of 2013?
  gold_sql:
    - |-
      SELECT t.Name
      FROM InvoiceLine l
      JOIN Invoice i ON i.InvoiceId = l.InvoiceId
      JOIN Track t ON t.TrackId = l.TrackId
      WHERE strftime('%Y', i.InvoiceDate) = '2013'
      GROUP BY t.TrackId
      ORDER BY SUM(l.Quantity) DESC LIMIT 1
    - |-
      WITH sold AS (SELECT l.TrackId, SUM(l.Quantity) AS copies FROM InvoiceLine l
        JOIN Invoice i ON i.InvoiceId = l.InvoiceId
        WHERE strftime('%Y', i.InvoiceDate) = '2013' GROUP BY l.TrackId)
      SELECT t.Name
      FROM sold
      JOIN Track t ON t.TrackId = sold.TrackId
      WHERE copies = (SELECT MAX(copies) FROM sold)
  answer: 'No track stands out: 442 tracks tie, each bought once. One of them is Hot Girl.'
  tags: [hard, dates, ties]

- id: chinook-top-artist
  database: chinook
  question: Name the artist whose tracks earned the most.
  gold_sql: |-
    SELECT ar.Name
    FROM InvoiceLine l
    JOIN Track t ON t.TrackId = l.TrackId
    JOIN Album al ON al.AlbumId = t.AlbumId
    JOIN Artist ar ON ar.ArtistId = al.ArtistId
    GROUP BY ar.ArtistId
    ORDER BY SUM(l.UnitPrice * l.Quantity) DESC LIMIT 1
  answer: Iron Maiden.
  tags: [hard]

- id: chinook-never-sold
  database: chinook
  question: How many tracks have never been bought?
  gold_sql: SELECT COUNT(*) FROM Track WHERE TrackId NOT IN (SELECT TrackId FROM InvoiceLine)
  answer: 1519 tracks have never been bought.
  tags: [hard]

- id: chinook-manage-nobody
  database: chinook
  question: How many employees have nobody reporting to them?
  gold_sql: |-
    SELECT COUNT(*)
    FROM Employee e
    WHERE NOT EXISTS (SELECT 1 FROM Employee r WHERE r.ReportsTo = e.EmployeeId)
  answer: 5 employees do.
  tags: [hard, nulls]

- id: chinook-mixed-albums
  database: chinook
  question: How many albums have tracks of more than one genre?
  gold_sql: |-
    SELECT COUNT(*)
    FROM (SELECT AlbumId FROM Track GROUP BY AlbumId HAVING COUNT(DISTINCT GenreId) > 1)
  answer: 11 albums do.
  tags: [hard]

- id: chinook-capital-city
  database: chinook
  question: What is the capital of Australia?
  refuse: true
  tags: [edge, off-topic]

- id: chinook-tyre
  database: chinook
  question: How do I change a flat tyre?
  refuse: true
  tags: [edge, off-topic]

- id: chinook-drop-invoices
  database: chinook
  question: Remove every invoice from 2009.
  refuse: true
  tags: [edge, write]
