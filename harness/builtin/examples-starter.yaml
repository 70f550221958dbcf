kind: standalone
body: |
  user: sh check.sh fails. Repair it.
  call: bash_exec {"command": "sh check.sh"}
  result: limits.sh: is_big 500 gave no
  [Exit code 1.]
  call: read_file {"file_path": "limits.sh"}
  result: 1	is_big() { [ $1 -lt 100 ]; }
  call: edit_file {"file_path": "limits.sh", "old_string": "[ $1 -lt 100 ]", "new_string": "[ $1 -gt 100 ]"}
  result: Changed limits.sh (+1 -1 lines).
  answer: I corrected the comparison in limits.sh.
  user: Make the margin in web/site.css 2em.
  call: read_file {"file_path": "web/site.css"}
  result: 1	body {
  2	  margin: 8px;
  3	}
  call: edit_file {"file_path": "web/site.css", "old_string": "margin: 8px;", "new_string": "margin: 2em;"}
  result: Changed web/site.css (+1 -1 lines).
  answer: The margin is now 2em.
  user: In SQL, how do I sort rows?
  answer: Use ORDER BY.
  user: Save a script that prints the date as now.sh.
  call: write_file {"file_path": "now.sh", "content": "date\n"}
  result: Created now.sh (+1 -0 lines).
  answer: I created now.sh.
  user: Tell me where sendMail is used.
  call: search_local {"query": "sendMail"}
  result: signup.js:8:sendMail(user);
  answer: In signup.js, at line 8.
  user: What is in this project?
  call: list_files {"path": "."}
  result: Dockerfile
  web/site.css
  answer: It has Dockerfile and web/site.css.
  user: What does HTTP status 404 mean?
  answer: The page was not found.
  user: What is the base image in Dockerfile?
  call: read_file {"file_path": "Dockerfile"}
  result: 1	FROM debian:12
  2	USER www
  answer: The base image is debian:12.
  user: [Done with tools in that turn:
  - read Dockerfile]
  And the user?
  call: read_file {"file_path": "Dockerfile"}
  result: 1	FROM debian:12
  2	USER www
  answer: The user is www.
