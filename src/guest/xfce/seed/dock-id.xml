        <value type="int" value="@ID@"/>
