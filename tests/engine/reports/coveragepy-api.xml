<?xml version="1.0" ?>
<coverage version="7.18.0" timestamp="1798280228022" lines-valid="3" lines-covered="3" line-rate="1" branches-covered="0" branches-valid="0" branch-rate="0" complexity="0">
	<sources>
		<source>/project/api</source>
	</sources>
	<packages>
		<package name="src" line-rate="1" branch-rate="0" complexity="0">
			<classes>
				<class name="util.py" filename="src/util.py" complexity="0" line-rate="1" branch-rate="0">
					<methods/>
					<lines>
						<line number="1" hits="1"/>
						<line number="2" hits="1"/>
						<line number="3" hits="1"/>
					</lines>
				</class>
			</classes>
		</package>
	</packages>
</coverage>
