<?xml version="1.0" ?>
<coverage version="7.18.0" timestamp="1798280229483" lines-valid="6" lines-covered="4" line-rate="0.6667" branches-covered="0" branches-valid="0" branch-rate="0" complexity="0">
	<sources>
		<source>/project</source>
	</sources>
	<packages>
		<package name="api.src" line-rate="1" branch-rate="0" complexity="0">
			<classes>
				<class name="util.py" filename="api/src/util.py" complexity="0" line-rate="1" branch-rate="0">
					<methods/>
					<lines>
						<line number="1" hits="1"/>
						<line number="2" hits="1"/>
						<line number="3" hits="1"/>
					</lines>
				</class>
			</classes>
		</package>
		<package name="web.src" line-rate="0.3333" branch-rate="0" complexity="0">
			<classes>
				<class name="util.py" filename="web/src/util.py" complexity="0" line-rate="0.3333" branch-rate="0">
					<methods/>
					<lines>
						<line number="1" hits="1"/>
						<line number="2" hits="0"/>
						<line number="3" hits="0"/>
					</lines>
				</class>
			</classes>
		</package>
	</packages>
</coverage>
