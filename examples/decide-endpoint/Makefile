sorted.txt: words.txt
	sort -u words.txt > $@

count.txt: sorted.txt
	wc -l < sorted.txt > $@
